// The calls of one session that may be changing files, and so whom a snapshot should suspect.
import { clip } from "../../base/text.ts";
import type { Suspects } from "../../protocol/checkpoints.ts";
import type { Author, Doubt, JournalRecord } from "../../protocol/history.ts";
import type { JobChanges } from "../jobs/changes.ts";
import type { Job } from "../jobs/job.ts";

// By then the person may well have saved a file of their own.
const LONG_STEP_MS = 30_000;
export const MAX_LABEL = 200;

export interface RunningCall {
  author: Author;
  changes: JobChanges;
  /** None for a file tool. */
  job?: Job;
  /** It has run on while the agent, and so the person, did other things. */
  isInBackground: boolean;
}

export class RunningCalls {
  /** Whose changes a failed snapshot has left unrecorded. */
  owed: Author | undefined;
  /** Oldest first. */
  #calls: RunningCall[] = [];

  get jobs(): Job[] {
    return this.#calls.flatMap(({ job }) => job ?? []);
  }

  /** Who gets what changes now, if this session is not there to say. */
  get newestAuthor(): Author | undefined {
    return this.#calls.at(-1)?.author ?? this.owed;
  }

  /** Several calls may end before a snapshot succeeds. Their changes are then one step, under all of their names. */
  #withOwed(author: Author): Author {
    const { owed } = this;
    if (!owed || owed.id === author.id) return owed ?? author;
    const mayWriteGit = author.mayWriteGit ?? owed.mayWriteGit;
    return {
      ...author,
      label: clip(`${owed.label}; ${author.label}`, MAX_LABEL),
      since: Math.min(owed.since, author.since),
      mayWriteGit,
    };
  }

  owe(author: Author): void {
    this.owed = this.#withOwed(author);
  }

  add(call: RunningCall): void {
    this.#calls.push(call);
  }

  remove(call: RunningCall): void {
    this.#calls = this.#calls.filter((other) => other !== call);
  }

  of(job: Job): RunningCall | undefined {
    return this.#calls.find((call) => call.job === job);
  }

  /** The command that gets what a snapshot finds: the one that is being collected, or else the newest. */
  commandFor(collected: RunningCall | undefined): RunningCall | undefined {
    return collected?.job ? collected : this.#calls.findLast(({ job }) => job);
  }

  #doubtOf({ author, isInBackground }: RunningCall): Doubt | undefined {
    const isAlone = this.jobs.length === 1;
    return isInBackground || !isAlone || Date.now() - author.since > LONG_STEP_MS ? "meanwhile" : undefined;
  }

  /** `isLate` after a failed snapshot, when what is found may be older than the command. */
  suspects(collected: RunningCall | undefined, isLate: boolean): Suspects {
    const command = this.commandFor(collected);
    if (!command) return { job: this.owed, doubt: "late" };
    if (command !== collected) command.isInBackground = true;
    return {
      job: this.#withOwed(command.author),
      isCollecting: command === collected,
      doubt: isLate ? "late" : this.#doubtOf(command),
    };
  }

  /** Tells the calls of a new record. Returns the one that it belongs to. */
  take(record: JournalRecord): RunningCall | undefined {
    const own = this.#calls.find(({ author }) => author.id === record.author?.id);
    own?.changes.add(record);
    const isContested = record.doubt !== undefined && record.number !== undefined;
    for (const call of isContested ? this.#calls : []) if (call !== own && call.job) call.changes.addContested(record);
    return own;
  }
}
