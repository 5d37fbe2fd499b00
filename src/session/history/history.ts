// A session's steps as they are stored, and what can be told from them without looking at the tree.
import { join } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { PaddockError } from "../../base/errors.ts";
import { JsonLinesWriter, readJsonLines } from "../../base/json-lines.ts";
import { count } from "../../base/text.ts";
import { ensurePrivateFolder } from "../../os/locations.ts";
import { conflict, fold, lastRun } from "../../history/changes.ts";
import { journalRecordSchema, sameEntry, type Step, type TreeChange } from "../../protocol/checkpoints.ts";

export interface UndoPlan {
  steps: Step[];
  /** From the tree as it is to the tree as it was. */
  changes: TreeChange[];
  /** Paths whose content was not kept. */
  skipped: string[];
  /** Paths that have been denied or hidden since. */
  denied: string[];
}

type StepHead = Omit<Step, "version" | "time" | "changes">;

const stamped = (record: object): string => JSON.stringify({ version: 1, time: new Date().toISOString(), ...record });

export class History {
  readonly journalPath: string;
  readonly objectsPath: string;
  readonly #folder: string;

  constructor(sessionFolder: string) {
    this.#folder = join(sessionFolder, "checkpoints");
    this.journalPath = join(this.#folder, "journal.jsonl");
    this.objectsPath = join(this.#folder, "objects");
  }

  /** The real path of the folder of stored contents, which is made if it is not there. */
  objects(): string {
    return ensurePrivateFolder(this.objectsPath);
  }

  #append(json: readonly Buffer[]): void {
    ensurePrivateFolder(this.#folder);
    const writer = new JsonLinesWriter(this.journalPath);
    try {
      writer.appendJson(json);
    } finally {
      writer.close();
    }
  }

  /** Marks where a new run under the same id begins. */
  appendStart(): void {
    this.#append([Buffer.from(stamped({ type: "start" }))]);
  }

  /** `changes` is the inside of a JSON array, in pieces. */
  appendStep(head: StepHead, changes: readonly Buffer[]): void {
    const opening = `${stamped(head).slice(0, -1)},"changes":[`;
    this.#append([Buffer.from(opening), ...changes, Buffer.from("]}")]);
  }

  records(): Step[] {
    return lastRun(readJsonLines(this.journalPath, journalRecordSchema));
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
      denied: [],
    };
  }
}
