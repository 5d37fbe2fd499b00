// Append-only files of JSON Lines, which a crash can leave with a torn last line.
import { closeSync, fstatSync, openSync, readFileSync, readSync, writeFileSync } from "node:fs";
import type { Parser } from "./channel.ts";
import { PaddockError, unless } from "./errors.ts";
import { parseJson } from "./json.ts";

const NEWLINE = Buffer.from("\n");

export class JsonLinesWriter {
  readonly #fd: number;
  #maybeTorn = true;
  size: number;

  constructor(path: string) {
    this.#fd = openSync(path, "a+", 0o600);
    this.size = fstatSync(this.#fd).size;
  }

  #endsTorn(): boolean {
    const [last, { size }] = [Buffer.alloc(1), fstatSync(this.#fd)];
    return size > 0 && readSync(this.#fd, last, 0, 1, size - 1) === 1 && last[0] !== 0x0a;
  }

  append(record: object): void {
    this.appendJson([Buffer.from(JSON.stringify(record))]);
  }

  /** Appends one record whose JSON is given in pieces. */
  appendJson(pieces: readonly Buffer[]): void {
    const line = Buffer.concat([...(this.#maybeTorn && this.#endsTorn() ? [NEWLINE] : []), ...pieces, NEWLINE]);
    this.#maybeTorn = true;
    writeFileSync(this.#fd, line);
    this.#maybeTorn = false;
    this.size += line.length;
  }

  close(): void {
    closeSync(this.#fd);
  }
}

export function readJsonLines<Value>(path: string, parser: Parser<Value>): Value[] {
  return parseJsonLines(unless(["ENOENT"], () => readFileSync(path, "utf8")) ?? "", path, parser);
}

/** A line that is not JSON was torn, and is left out. One that is JSON of another kind is an error. */
export function parseJsonLines<Value>(text: string, path: string, parser: Parser<Value>): Value[] {
  return text.split("\n").flatMap((line, index) => {
    const value = parseJson(line);
    const parsed = value === undefined ? undefined : parser.safeParse(value);
    if (parsed?.success !== false) return parsed ? [parsed.data] : [];
    throw new PaddockError(
      "io_error",
      `${path}:${index + 1} is not a record that this Paddock knows.`,
      "A newer Paddock may have written it.",
    );
  });
}
