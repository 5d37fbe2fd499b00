// One configuration file of a granted repository, and the sandbox's private copy of it.
//
// Invariants:
// - The copy is the agent's, and is only parsed. What reaches the real file is spelled anew, from checked values.
// - Where the person and the agent have changed the same key, the person's value stands.
// - A change that is left stays in the copy, and is judged again each time.
import { chmodSync, lstatSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { removeTree } from "../../../os/scratch.ts";
import { changedValues, settingOf, valuesIn, withValues, type GitValues } from "../../policy/git-config-edit.ts";
import { harmlessChanges, isSafeSetting, type Surroundings, VERSION_KEY } from "../../policy/git-copy-back.ts";
import { redact } from "../../policy/redact/index.ts";
import { readText, rewrite } from "./files.ts";

export interface CopyOptions {
  path: string;
  copy: string;
  /** Where a relative URL starts. */
  top: string;
  hidesSecrets: boolean;
}

export interface CopyNews {
  /** What reached the real file, with the values that it replaced as the sandbox saw them. */
  copied: { key: string; before: readonly string[]; after: readonly string[] }[];
  /** The keys that newly differ in the copy alone. */
  left: string[];
  /** The keys that have come into the real file by another way, and may run a program. */
  risky: string[];
  /** Why nothing could be copied back this time. */
  obstacle?: string;
}

export class ConfigCopy {
  readonly #options: CopyOptions;
  /** The real file's text when the copy was last brought up to date with it. */
  #real: string | undefined;
  /** What was left, as it was last told. */
  #left: GitValues = new Map();

  constructor(options: CopyOptions) {
    this.#options = options;
  }

  #shown(real: string): string {
    return this.#options.hidesSecrets ? (redact("git-repository", real)?.text ?? "") : real;
  }

  #reset(real: string): void {
    const { copy } = this.#options;
    if (lstatSync(copy, { throwIfNoEntry: false })?.isDirectory()) removeTree(copy);
    rmSync(copy, { force: true });
    if (rewrite(copy, "", this.#shown(real))) this.#real = real;
  }

  /** Gives the copy what the person has changed. Returns its text, unless it is busy or had to be made anew. */
  #takeIn(real: string): string | undefined {
    const { copy } = this.#options;
    const text = readText(copy);
    const before = valuesIn(this.#shown(this.#real ?? ""));
    // A copy that was emptied or removed is an accident, and no wish to drop every remote.
    const isWhole = text !== undefined && (!before.has(VERSION_KEY) || valuesIn(text).has(VERSION_KEY));
    const changes = changedValues(before, valuesIn(this.#shown(real)));
    let merged = this.#real !== undefined && isWhole ? text : undefined;
    if (merged !== undefined && changes.size > 0) merged = withValues(merged, changes);
    if (merged === undefined) {
      this.#reset(real);
      return undefined;
    }
    if (merged !== text && !rewrite(copy, text, merged)) return undefined;
    this.#real = real;
    return merged;
  }

  #copyBack(real: string, copy: string, surroundings: Surroundings): Omit<CopyNews, "risky"> {
    const { path, top } = this.#options;
    const shown = valuesIn(this.#shown(real));
    const changes = changedValues(shown, valuesIn(copy));
    const accepted = harmlessChanges({ real: valuesIn(real), shown, changes, top }, surroundings);
    const text = accepted.size > 0 ? withValues(real, accepted) : real;
    if (text === undefined)
      return { copied: [], left: [], obstacle: "it is written in a way that Paddock cannot edit" };
    if (text !== real && !rewrite(path, real, text)) return { copied: [], left: [], obstacle: `${path}.lock exists` };
    this.#real = text;

    const stillLeft = new Map([...changes].filter(([key]) => !accepted.has(key)));
    const isNews = (key: string): boolean => !this.#left.has(key) || changedValues(this.#left, stillLeft).has(key);
    const left = [...stillLeft.keys()].filter(isNews);
    this.#left = stillLeft;
    const copied = [...accepted.keys()].map((key) => ({
      key,
      before: shown.get(key) ?? [],
      after: changes.get(key) ?? [],
    }));
    return { copied, left };
  }

  #riskyNews(real: string, surroundings: Surroundings): string[] {
    const isSafe = (key: string, value: string): boolean =>
      isSafeSetting(settingOf(key, value), this.#options.top, surroundings);
    const changes = this.#real === undefined ? [] : changedValues(valuesIn(this.#real), valuesIn(real));
    return [...changes].filter(([key, values]) => !values.every((value) => isSafe(key, value))).map(([key]) => key);
  }

  /** Carries changes both ways. `isIdle`: no process of the agent's runs. */
  sync(surroundings: Surroundings, isIdle: boolean): CopyNews {
    const { path, copy } = this.#options;
    mkdirSync(dirname(copy), { recursive: true });
    chmodSync(dirname(copy), 0o700);
    // A git that was killed leaves this lock where nobody would look for it.
    if (isIdle) rmSync(`${copy}.lock`, { force: true, recursive: true });

    const real = readText(path);
    if (real === undefined)
      return { copied: [], left: [], risky: [], obstacle: "it is too large, or is not UTF-8 text" };
    const risky = this.#riskyNews(real, surroundings);
    const text = this.#takeIn(real);
    return text === undefined
      ? { copied: [], left: [], risky }
      : { ...this.#copyBack(real, text, surroundings), risky };
  }
}
