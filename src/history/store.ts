// The folder that holds a project's history. Whoever writes to it holds its lock.
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "../os/libc.ts";
import type { TreeChange } from "../protocol/history.ts";
import { Journal } from "./journal.ts";
import { Objects } from "./objects.ts";

const LOCK_RETRY_MS = 5;

export class Store {
  /** The folder whose history this is. */
  readonly project: string;
  readonly folder: string;
  readonly journal: Journal;
  readonly objects: Objects;
  /** Holds each tracked tree as it was last seen. */
  readonly indexFolder: string;
  /** Holds a note of what each session is running. */
  readonly runningFolder: string;
  /** Says what an undo is about to do, until it is done. */
  readonly intentPath: string;

  constructor(folder: string, project: string) {
    this.project = project;
    this.folder = folder;
    this.journal = new Journal(join(folder, "journal.jsonl"));
    this.objects = new Objects(join(folder, "objects"));
    this.indexFolder = join(folder, "index");
    this.runningFolder = join(folder, "running");
    this.intentPath = join(folder, "undo.json");
  }

  /** Runs `action` with the journal up to date, and no other writer. The kernel frees the lock of one that is killed. */
  async locked<Result>(action: () => Result): Promise<Result> {
    const fd = openSync(join(this.folder, "lock"), "a", 0o600);
    try {
      while (!tryLock(fd, "exclusive")) await sleep(LOCK_RETRY_MS);
      this.journal.refresh();
      return action();
    } finally {
      closeSync(fd);
    }
  }

  saveChanges(changes: readonly TreeChange[]): { hash: string; bytes: number } {
    const content = Buffer.from(JSON.stringify(changes));
    return { hash: this.objects.put(content), bytes: content.length };
  }

  /** Undefined when the list is missing or damaged. One that has its hash is exactly what `saveChanges` wrote. */
  loadChanges(hash: string): TreeChange[] | undefined {
    const content = this.objects.get(hash);
    return content && (JSON.parse(content.toString()) as TreeChange[]);
  }
}
