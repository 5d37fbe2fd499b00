// Keeps the private copies of granted repositories' settings and hooks, and tells of what crosses over.
import { basename, dirname } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { clip } from "../../../base/text.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { displayPath, type Origin } from "../../../os/paths.ts";
import type { Surroundings } from "../../policy/git-copy-back.ts";
import { writesHost, type RuleSet } from "../../policy/rules.ts";
import type { EventSink } from "../events.ts";
import { ConfigCopy, type CopyNews } from "./config-copy.ts";
import { disarm } from "./disarm.ts";
import { ensureHooksCopy, privateHooks } from "./hooks-copy.ts";

const MAX_LISTED = 8;
const MAX_NOTES = 4;

export interface RepositoryState {
  rules: RuleSet;
  /** The git folders that the agent may have made, and that the person's git enters. */
  unvetted: readonly string[];
  /** No process of the agent's has run since the disk was last looked at. */
  isIdle: boolean;
}

export interface GrantedRepositoriesOptions extends Origin {
  hidesSecrets: boolean;
  events: EventSink;
  flag(path: string, what: string): void;
}

function listed(items: readonly string[]): string {
  const more = items.length > MAX_LISTED ? ` and ${items.length - MAX_LISTED} more` : "";
  const shown = items.slice(0, MAX_LISTED).map((item) => clip(item, 200));
  return shown.join(", ") + more;
}

type Copied = CopyNews["copied"][number];

function describe({ key, before, after }: Copied): string {
  return after.length > 0 ? `${key}=${after.join(" ")}` : `no ${key} (it was ${before.join(" ")})`;
}

/** Whether a change sends the person's next push or pull somewhere else. A remote that is only renamed does not. */
function reroutes({ key, before, after }: Copied, all: readonly Copied[]): boolean {
  if (after.length === 0 || key.endsWith(".pushurl")) return after.length > 0;
  if (key.endsWith(".url")) return before.length > 0;
  const choosesRemote = /\.(pushremote|pushdefault)$/.test(key) || (key.endsWith(".remote") && before.length > 0);
  const urlOf = ([name]: readonly string[]): Copied | undefined =>
    all.find((other) => other.key === `remote.${name}.url`);
  const oldUrl = urlOf(before)?.before;
  return choosesRemote && (oldUrl === undefined || String(oldUrl) !== String(urlOf(after)?.after));
}

export class GrantedRepositories {
  readonly #options: GrantedRepositoriesOptions;
  readonly #configs = new Map<string, ConfigCopy>();
  readonly #vetted = new Set<string>();
  /** What was last said of each path, so that a lasting state is told once. */
  readonly #told = new Map<string, string>();
  #notes: string[] = [];
  #isInUse = false;

  constructor(options: GrantedRepositoriesOptions) {
    this.#options = options;
  }

  /** Whether the last update found anything to keep. */
  get isInUse(): boolean {
    return this.#isInUse;
  }

  /** What the agent has yet to be told. */
  takeNotes(): string[] {
    return this.#notes.splice(0).slice(-MAX_NOTES);
  }

  #tell(text: string): void {
    this.#options.events.emit({ type: "notice", level: "info", text });
    this.#notes = [...this.#notes.slice(-MAX_NOTES), text];
  }

  #tellOnce(path: string, text: string | undefined): void {
    if (text !== undefined && this.#told.get(path) !== text) this.#tell(text);
    this.#told.set(path, text ?? "");
  }

  #syncConfig(path: string, copy: string, surroundings: Surroundings, isIdle: boolean): void {
    const { hidesSecrets, events } = this.#options;
    const gitFolder = dirname(path);
    const top = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
    const config = this.#configs.get(copy) ?? new ConfigCopy({ path, copy, top, hidesSecrets });
    this.#configs.set(copy, config);
    const { copied, left, risky, obstacle } = config.sync(surroundings, isIdle);

    const name = displayPath(path, this.#options);
    if (copied.length > 0)
      events.emit({ type: "notice", level: "info", text: `${name} now has ${listed(copied.map(describe))}.` });
    const rerouted = copied.filter((change) => reroutes(change, copied));
    if (rerouted.length > 0) this.#options.flag(path, `now has ${listed(rerouted.map(describe))}`);
    if (risky.length > 0 && !isIdle)
      this.#options.flag(
        path,
        `was replaced while a job ran, and now sets ${listed(risky)}, with which git may run a program`,
      );
    if (left.length > 0)
      this.#tell(
        `These git settings hold in the sandbox for this session, and were left out of the person's ${name}: ${listed(left)}.`,
      );
    this.#tellOnce(path, obstacle && `The sandbox's git settings have not reached ${name} yet, since ${obstacle}.`);
  }

  #syncHooks(path: string, copy: string, rules: RuleSet): void {
    ensureHooksCopy(path, copy, rules);
    const hooks = basename(path) === ".git" ? [] : privateHooks(path, copy);
    const name = displayPath(path, this.#options);
    const text = `These hooks run in the sandbox for this session, and were left out of the person's ${name}: ${listed(hooks)}.`;
    this.#tellOnce(path, hooks.length > 0 ? text : undefined);
  }

  #vet(gitFolder: string, surroundings: Surroundings, isIdle: boolean): void {
    const { rules, disk } = surroundings;
    // A `.git` file can name any repository, and one that the agent cannot write is the person's.
    const isReachable = writesHost(rules.ruleFor(dirname(gitFolder))) && disk.realPath(gitFolder) === gitFolder;
    for (const { path, what } of isReachable ? disarm(gitFolder, surroundings) : []) {
      this.#options.flag(path, what);
      this.#tell(`${displayPath(path, this.#options)} ${what}.`);
    }
    // Its protections are mounted before the next command starts.
    if (isIdle) this.#vetted.add(gitFolder);
  }

  /** A failure leaves the real files as they were, so it is told and stops nothing. */
  #guarded(path: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#options.flag(path, `could not be checked or kept up to date (${clip(messageOf(error), 200)})`);
    }
  }

  /** Call with each policy before it is mounted, and before a job's result is given. */
  update({ rules, unvetted, isIdle }: RepositoryState): void {
    const surroundings = { rules, disk: new DiskSnapshot() };
    const waiting = unvetted.filter((folder) => !this.#vetted.has(folder));
    for (const folder of waiting) this.#guarded(folder, () => this.#vet(folder, surroundings, isIdle));

    const copied = rules.sorted().filter(({ privateCopy }) => privateCopy !== undefined);
    for (const { path, privateCopy = "" } of copied) {
      if (basename(path).startsWith("config"))
        this.#guarded(path, () => this.#syncConfig(path, privateCopy, surroundings, isIdle));
      else this.#guarded(path, () => this.#syncHooks(path, privateCopy, rules));
    }
    this.#isInUse = waiting.length + copied.length > 0;
  }
}
