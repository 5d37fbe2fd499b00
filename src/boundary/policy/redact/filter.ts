// Decides, setting by setting, what a redacted file keeps. The reader of each syntax passes all of its text through here.
import { holdsSecret, isSecretKey, isSwitch, removeSecrets } from "../secret-patterns.ts";

/** Says whether a key is known to be harmless. Nested keys are joined by dots. */
export type IsHarmless = (key: string) => boolean;

/** Whatever its key: a small number, a version, a size or a usual path. */
const PLAIN_VALUE =
  /^["']?(\d{1,5}[a-z]{0,2}|v?\d{1,4}(\.\d{1,4}){1,3}|(~|\/(usr|opt|home|var|etc|tmp|mnt|nix|Users|Library))\/[\w./ @+-]*)["']?$/;
const MENTIONS_SECRET = /token|secret|passw|passphrase|pass\b|pwd|key\b|auth(?!or\b)|credential|login/i;
/** A long run of letters and digits, or a setting that was commented out with no spaces to make it prose. */
const MAY_BE_SECRET = /(?<![\w+=-])(?=[\w+=-]{0,200}\d)[\w+=-]{12}|[A-Za-z]{24}|[A-Z]{4}\w*\s*$/;

export class Filter {
  /** Whether anything was left out that may be a secret. If not, the file can be shown as it is. */
  hasWithheld: boolean = false;
  readonly #isHarmless: IsHarmless;

  constructor(isHarmless: IsHarmless) {
    this.#isHarmless = isHarmless;
  }

  /** Whether the setting stays. Its value must still pass through `clean`. */
  keeps(key: string, value: string): boolean {
    const isPlain = PLAIN_VALUE.test(value.trim()) && !isSecretKey(key);
    const stays = this.#isHarmless(key) || isSwitch(value) || isPlain;
    if (!stays) this.withhold();
    return stays;
  }

  /** Even a harmless setting may hold a secret, as a registry's URL does with a login. */
  clean(text: string): string {
    const cleaned = removeSecrets(text);
    if (cleaned !== text) this.withhold();
    return cleaned;
  }

  /** A redacted file has no comments, since old tokens are often commented out. */
  dropComment(comment: string): void {
    if (comment === "") return;
    if (MENTIONS_SECRET.test(comment) || MAY_BE_SECRET.test(comment) || holdsSecret(comment)) this.withhold();
  }

  withhold(): void {
    this.hasWithheld = true;
  }
}

/** Takes a text apart from its start to its end, so that no part of it goes unseen. */
export class Scanner {
  readonly #text: string;
  #position = 0;

  constructor(text: string) {
    this.#text = text;
  }

  get isDone(): boolean {
    return this.#position === this.#text.length;
  }

  /** The pattern must be sticky. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#text) ?? undefined;
    if (match) this.#position = pattern.lastIndex;
    return match;
  }

  expect(pattern: RegExp): RegExpExecArray {
    const match = this.take(pattern);
    if (!match) throw new SyntaxError(`Unexpected text at ${this.#position}`);
    return match;
  }
}

/** Each line with its ending. */
export function linesOf(text: string): string[] {
  return text.match(/[^\r\n]*(\r\n|\r|\n)|[^\r\n]+/g) ?? [];
}

export function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

/** Parts a line from a comment at its end. */
export function splitComment(line: string, start: RegExp): [code: string, comment: string] {
  const index = line.search(start);
  if (index < 0) return [line, ""];
  return [line.slice(0, index) + line.slice(line.trimEnd().length), line.slice(index)];
}
