// A session's steps as they are stored, and what can be told from them without looking at the tree.
import { join } from "node:path";
import { describeChange, diffLines } from "../../explain/diffs/describe-change.ts";
import { PaddockError } from "../../base/errors.ts";
import { JsonLinesWriter, readJsonLines } from "../../base/json-lines.ts";
import { MIB } from "../../base/limits.ts";
import { count } from "../../base/text.ts";
import { fromBytes } from "../../base/bytes.ts";
import { conflict } from "../../confined/history/restore.ts";
import { readSmallFile } from "../../os/disk.ts";
import { ensurePrivateFolder } from "../../os/locations.ts";
import { displayPath } from "../../os/paths.ts";
import {
  journalRecordSchema,
  sameEntry,
  type JournalRecord,
  type Step,
  type TreeChange,
  type TreeEntry,
} from "../../protocol/checkpoints.ts";
import type { FileChange } from "../../protocol/events.ts";

export interface UndoPlan {
  steps: Step[];
  /** From the tree as it is to the tree as it was. */
  changes: TreeChange[];
  /** Paths whose content was not kept. */
  skipped: string[];
}

/** The net effect of several changes, one after another. */
export function fold(changes: readonly TreeChange[]): TreeChange[] {
  const net = new Map<string, TreeChange>();
  for (const change of changes) net.set(change.path, { ...change, before: (net.get(change.path) ?? change).before });
  return [...net.values()]
    .filter(({ before, after }) => !sameEntry(before, after))
    .toSorted((a, b) => (a.path < b.path ? -1 : 1));
}

/** Leaves out the folders that only came or went with the files in them. */
export function notable(changes: readonly TreeChange[]): TreeChange[] {
  const parents = new Set(changes.map(({ path }) => path.replace(/[\\/][^\\/]*$/, "")));
  return changes.filter(
    ({ path, before, after }) => !(parents.has(path) && (before ?? after)?.kind === "folder" && !(before && after)),
  );
}

const octal = (entry: TreeEntry): string => entry.mode.toString(8);

export class History {
  readonly #folder: string;

  constructor(sessionFolder: string) {
    this.#folder = join(sessionFolder, "checkpoints");
  }

  /** Makes the folder if it is not there. */
  objects(): string {
    return ensurePrivateFolder(join(this.#folder, "objects"));
  }

  append(record: Omit<Step, "version" | "time"> | { type: "start" }): void {
    const writer = new JsonLinesWriter(join(ensurePrivateFolder(this.#folder), "journal.jsonl"));
    try {
      writer.append({ version: 1, time: new Date().toISOString(), ...record } satisfies JournalRecord);
    } finally {
      writer.close();
    }
  }

  /** An id can be used again: these are the records of its last run that had any. */
  records(): Step[] {
    const all = readJsonLines(join(this.#folder, "journal.jsonl"), journalRecordSchema);
    return all.slice(all.findLastIndex(({ type }) => type === "start") + 1).filter((record) => record.type !== "start");
  }

  planUndo(wanted: number): UndoPlan {
    const all = this.records().filter(({ type }) => type === "step");
    if (all.length < wanted)
      throw new PaddockError(
        "not_found",
        all.length === 0
          ? "There is nothing to undo."
          : `There ${all.length === 1 ? "is" : "are"} only ${count(all.length, "step")}.`,
        "A step is a call that changed files.",
      );
    const steps = all.slice(-wanted);
    const forward = steps.flatMap(({ changes }) => changes);
    const last = new Map<string, TreeChange>();
    const interrupted = forward.filter((change) => {
      const earlier = last.get(change.path);
      last.set(change.path, change);
      return earlier && !sameEntry(earlier.after, change.before);
    });
    if (interrupted.length > 0) throw conflict(interrupted.map(({ path }) => path));
    const back = fold(forward).map(({ path, before, after }) => ({ path, before: after, after: before }));
    const isKept = ({ before, after }: TreeChange): boolean => before?.kind !== "unkept" && after?.kind !== "unkept";
    return {
      steps,
      changes: back.filter(isKept),
      skipped: back.filter((change) => !isKept(change)).map(({ path }) => fromBytes(path)),
    };
  }

  #contentOf(entry: TreeEntry | undefined): Buffer | undefined {
    if (entry?.kind !== "file" && entry?.kind !== "link") return entry && Buffer.alloc(0);
    return readSmallFile(join(this.#folder, "objects", entry.hash), 16 * MIB) ?? Buffer.alloc(0);
  }

  #remarks({ before, after }: TreeChange): string[] {
    const kind = [before?.kind, after?.kind].find((found) => found && found !== "file");
    const what =
      kind &&
      { link: "a symbolic link", folder: "a folder", unkept: "too large or unreadable, so not kept", file: "" }[kind];
    return [what ?? [], before && after && before.mode !== after.mode ? `mode ${octal(before)} → ${octal(after)}` : []]
      .flat()
      .map((text) => `\\ ${text}`);
  }

  describe(change: TreeChange): FileChange {
    const described = describeChange(
      fromBytes(change.path),
      this.#contentOf(change.before),
      this.#contentOf(change.after),
    );
    return { ...described, diff: [...this.#remarks(change), ...described.diff] };
  }

  /** All that has changed since the session began, as the lines of a unified diff. */
  *diff(cwd: string): Generator<string> {
    for (const change of notable(fold(this.records().flatMap(({ changes }) => changes)))) {
      const name = displayPath(fromBytes(change.path), { cwd, home: "/" }).replace(/^\//, "");
      const [before, after] = [this.#contentOf(change.before), this.#contentOf(change.after)];
      const isBinary = before?.includes(0) || after?.includes(0);
      const lines = isBinary ? [] : diffLines(before?.toString() ?? "", after?.toString() ?? "");
      const remarks = [...this.#remarks(change).map((remark) => remark.slice(2)), ...(isBinary ? ["binary"] : [])];
      const action = !before ? "created" : after ? "changed" : "deleted";
      if (remarks.length > 0 || lines.length === 0) yield `# ${name}: ${[action, ...remarks].join(", ")}`;
      if (lines.length > 0)
        yield* [`--- ${before ? `a/${name}` : "/dev/null"}`, `+++ ${after ? `b/${name}` : "/dev/null"}`, ...lines];
    }
  }
}
