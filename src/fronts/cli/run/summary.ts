// What the person is told when a run ends. Nothing is printed before that, since the terminal is the agent's.
import { clip, commandLine, count } from "../../../base/text.ts";
import { formatEndpoint } from "../../../boundary/policy/hosts.ts";
import { fold, nameIn, notable } from "../../../history/changes.ts";
import { changesOfStep, type Step, stepsIn } from "../../../history/steps.ts";
import type { Store } from "../../../history/store.ts";
import type { Locations } from "../../../os/locations.ts";
import { displayPath } from "../../../os/paths.ts";
import type { TimelineEvent } from "../../../protocol/events.ts";
import type { Denial } from "../../../protocol/grants.ts";
import { ProjectHistory } from "../../../session/history/project-history.ts";
import type { ChangeReport } from "../../../session/jobs/changes.ts";
import type { Session } from "../../../session/session.ts";
import { warningOf } from "../headless.ts";

const MAX_LISTED = 8;
const MAX_REMEMBERED = 1000;
const MAX_ITEM_LENGTH = 200;
const GIT_NOTE = "it was writable, and undo takes back no tag, stash or setting; `paddock log` names the settings";

export interface Outcome {
  denied: readonly Denial[];
  changes: ChangeReport;
}

function row(label: string, items: readonly string[], total: number = items.length): string[] {
  const listed = items.slice(0, MAX_LISTED).map((item) => clip(item, MAX_ITEM_LENGTH));
  const more = total > listed.length ? [`and ${total - listed.length} more`] : [];
  return items.length > 0 ? [`  ${label.padEnd(10)} ${[...listed, ...more].join(", ")}`] : [];
}

function remember(set: Set<string>, item: string): void {
  if (set.size < MAX_REMEMBERED) set.add(item);
}

function fileRows(store: Store, steps: readonly Step[]): string[] {
  const changes = notable(fold(steps.flatMap((step) => changesOfStep(store, step) ?? [])));
  const names = (pick: (change: (typeof changes)[number]) => unknown): string[] =>
    changes.filter(pick).map(({ path }) => nameIn(store.project, path));
  return [
    ...row(
      "created",
      names(({ before }) => !before),
    ),
    ...row(
      "changed",
      names(({ before, after }) => before && after),
    ),
    ...row(
      "deleted",
      names(({ after }) => !after),
    ),
  ];
}

function describeDenial({ target, request }: Denial): string {
  const { reason: _, create: __, ...fields } = request ?? {};
  const grants = JSON.stringify(fields);
  return `The sandbox blocked ${target}.${request ? ` To allow it, add to session.grants: ${grants}` : ""}`;
}

export class Summary {
  readonly #session: Session;
  readonly #locations: Locations;
  readonly #began = Date.now();
  readonly #reached = new Set<string>();
  readonly #blocked = new Set<string>();
  readonly #tokens = new Map<string, number>();
  readonly #flagged = new Set<string>();
  readonly #warnings = new Set<string>();
  #hadGit = false;

  constructor(session: Session, locations: Locations) {
    this.#session = session;
    this.#locations = locations;
    session.timeline.follow((event) => this.#take(event));
  }

  #take(event: TimelineEvent): void {
    // A sandbox that fails is the run's own error.
    const warning = event.type === "sandbox_failed" ? undefined : warningOf(event);
    if (warning !== undefined) remember(this.#warnings, warning);
    if (event.type === "grant_changed") this.#hadGit ||= event.kind === "write" && /\.git($|\/)/.test(event.target);
    if (event.type === "protected_path_changed")
      remember(this.#flagged, displayPath(event.path, { cwd: this.#session.cwd, home: this.#locations.home }));
    if (event.type !== "connection" && event.type !== "credential_used") return;
    const host = formatEndpoint(event).replace(/:443$/, "");
    if (event.type === "connection") return remember(event.blocked === undefined ? this.#reached : this.#blocked, host);
    if (event.blocked !== undefined) return remember(this.#blocked, `${event.method} ${host}${event.path}`);
    this.#tokens.set(event.name, (this.#tokens.get(event.name) ?? 0) + (event.repeats ?? 1));
  }

  /** The warnings that have not been taken yet. */
  takeWarnings(): string[] {
    const warnings = [...this.#warnings];
    this.#warnings.clear();
    return warnings;
  }

  /** Call once the session has closed. */
  lines({ denied, changes }: Outcome): { notes: string[]; heading: string; rows: string[] } {
    const { id, cwd, settings } = this.#session;
    const { store } = new ProjectHistory(this.#locations, cwd);
    store.journal.refresh();
    // The id may have been used before.
    const steps = stepsIn(store, { session: id }).filter(({ author }) => author.since >= this.#began);
    const { unrecorded = [], unrecorded_omitted = 0, note } = changes;
    const files = fileRows(store, steps);
    let outcome = steps.length > 0 ? `made ${count(steps.length, "step")}` : "recorded no change to files";
    if (steps.length === 0 && unrecorded.length > 0) outcome = "changed only what undo cannot restore";
    if (!settings.checkpoints) outcome = "kept no record of files, since checkpoints are off";
    const command = (...words: string[]): string[] => (steps.length > 0 ? [commandLine(["paddock", ...words])] : []);
    return {
      notes: [...this.takeWarnings(), ...(note && settings.checkpoints ? [note] : []), ...denied.map(describeDenial)],
      heading: `session ${id} ${outcome}.`,
      rows: [
        ...files,
        ...row("not kept", unrecorded, unrecorded.length + unrecorded_omitted),
        ...row("git", this.#hadGit ? [GIT_NOTE] : []),
        ...row("reached", [...this.#reached]),
        ...row("blocked", [...this.#blocked]),
        ...row(
          "tokens",
          Array.from(this.#tokens, ([name, uses]) => `${name} (${count(uses, "request")})`),
        ),
        ...row("flagged", [...this.#flagged]),
        ...row("review", command("diff", id)),
        ...row("undo", command("undo", id, ...(steps.length > 1 ? ["--steps", `${steps.length}`] : []))),
      ],
    };
  }
}
