// Small records that outlive a run. Each is JSON with a `version`, and is replaced whole or not at all.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Parser } from "./channel.ts";
import { PaddockError } from "./errors.ts";
import { parseJson } from "./json.ts";

/** Undefined when there is none. One that cannot be understood is an error, so that it is never overwritten. */
export function readRecord<Value>(path: string, parser: Parser<Value>): Value | undefined {
  if (!existsSync(path)) return undefined;
  const parsed = parser.safeParse(parseJson(readFileSync(path, "utf8")));
  if (parsed.success) return parsed.data;
  throw new PaddockError(
    "io_error",
    `${path} is damaged, or was written by a newer Paddock.`,
    "Upgrade Paddock, or move the file away.",
  );
}

/** Replaces a file whole or not at all. */
export function replaceWith(path: string, text: string): void {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, text, { mode: 0o600, flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function writeRecord<Stored extends { version: number }>(path: string, record: Stored): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceWith(path, `${JSON.stringify(record, undefined, 2)}\n`);
}
