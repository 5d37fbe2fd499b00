// Says whose each change is. A snapshot cannot see who made one. So it goes to what can be shown to have made it, or
// else to the job that was running, with a mark when that is in doubt, or else to the person.
import { accessSync, constants } from "node:fs";
import { toBytes } from "../../base/bytes.ts";
import { unless } from "../../base/errors.ts";
import { fold, movesIn, sameEntry } from "../../history/changes.ts";
import type { Runner } from "../../history/running.ts";
import { ancestorsOf } from "../../os/paths.ts";
import type { Suspects } from "../../protocol/checkpoints.ts";
import type { Author, Doubt, TreeChange } from "../../protocol/history.ts";
import type { Finding, Findings } from "./findings.ts";

// The kernel stamps files by a coarser clock than ours.
const CLOCK_SLACK_MS = 20;

export interface Job {
  author: Author;
  doubt: Doubt | undefined;
  /** For a job whose session has gone. */
  endedBy?: number;
}

export interface InterruptedUndo {
  author: Author;
  changes: readonly TreeChange[];
}

/** The job that gets what nothing else explains. */
export function chooseJob({ job, isCollecting, doubt }: Suspects, runners: readonly Runner[]): Job | undefined {
  const others = runners.flatMap(({ author, endedBy }): Job[] =>
    author ? [{ author, endedBy, doubt: endedBy === undefined ? "meanwhile" : "late" }] : [],
  );
  const own: Job[] = job ? [{ author: job, doubt: doubt ?? (others.length > 0 ? "meanwhile" : undefined) }] : [];
  const candidates = isCollecting ? own : [...own, ...others];
  return candidates.toSorted((a, b) => a.author.since - b.author.since).at(-1);
}

function isWritable(folder: string): boolean {
  return unless(["EROFS", "EACCES", "EPERM", "ENOENT"], () => accessSync(folder, constants.W_OK) ?? true) ?? false;
}

function mayHaveMade({ author, endedBy }: Job, { change, arrived }: Finding): boolean {
  const gitFolder = (change.before ?? change.after)?.gitFolder;
  // This worker is held to the same rules as the commands.
  if (gitFolder !== undefined && !author.mayWriteGit && !isWritable(gitFolder)) return false;
  if (endedBy === undefined || arrived === undefined) return true;
  return arrived >= author.since - CLOCK_SLACK_MS && arrived <= endedBy;
}

/** An undo leaves each path as it was, as it should be, or empty in between. */
function isPartOf(planned: TreeChange | undefined, { after }: TreeChange): boolean {
  return planned !== undefined && (!after || after.kind === "folder" || sameEntry(after, planned.after));
}

function markMovedIn({ author }: Job, { change, birth }: Finding, findings: Findings): TreeChange {
  const mayHaveSource = findings.unseen.length > 0 || author.mayWriteGit;
  const isOld = birth && birth.time < author.since - CLOCK_SLACK_MS && !findings.departedInodes.has(birth.ino);
  return mayHaveSource && isOld ? { ...change, movedIn: true } : change;
}

export interface Shares {
  person: TreeChange[];
  undo: TreeChange[];
  job: TreeChange[];
  tool: TreeChange[];
}

export function shareOut(
  findings: Findings,
  job: Job | undefined,
  tool: Suspects["tool"],
  undo: InterruptedUndo | undefined,
): Shares {
  const written = new Set(tool?.paths.flatMap((path) => [path, ...ancestorsOf(path)]).map(toBytes));
  const planned = new Map(undo?.changes.map((change) => [change.path, change]));
  const moving = new Set(movesIn(undo?.changes ?? []).map(({ identity }) => identity));
  const shares: Shares = { person: [], undo: [], job: [], tool: [] };
  for (const finding of findings.changes) {
    const { change } = finding;
    if (finding.isAdopted) shares.person.push(change);
    else if (isPartOf(planned.get(change.path), change) || moving.has((change.after ?? change.before)?.identity ?? ""))
      shares.undo.push(change);
    else if (written.has(change.path)) shares.tool.push(change);
    else if (job && mayHaveMade(job, finding)) shares.job.push(markMovedIn(job, finding, findings));
    else shares.person.push(change);
  }
  return { person: fold(shares.person), undo: fold(shares.undo), job: fold(shares.job), tool: fold(shares.tool) };
}
