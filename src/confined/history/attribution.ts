// Says whose each change is. A snapshot cannot see who made one. So it goes to what can be shown to have made it, or
// else to the job that was running, with a mark when that is in doubt, or else to the person.
import { accessSync, constants } from "node:fs";
import { toBytes } from "../../base/bytes.ts";
import { unless } from "../../base/errors.ts";
import { fold, movesIn, nameIn, sameEntry } from "../../history/changes.ts";
import type { Runner } from "../../history/running.ts";
import { ancestorsOf } from "../../os/paths.ts";
import type { CheckpointReplies, Suspects } from "../../protocol/checkpoints.ts";
import type { Author, Doubt, TreeChange } from "../../protocol/history.ts";
import type { Finding, Findings } from "./findings.ts";

// The kernel stamps files by a coarser clock than ours.
const CLOCK_SLACK_MS = 20;
const MAX_UNSEEN = 1000;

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

function mayHaveMade({ author, endedBy }: Job, { change, arrived }: Finding, mayBeOld: boolean): boolean {
  const gitFolder = (change.before ?? change.after)?.gitFolder;
  // This worker is held to the same rules as the commands.
  if (gitFolder !== undefined && !author.mayWriteGit && !isWritable(gitFolder)) return false;
  // Times decide only where they must, since a network drive has a clock of its own.
  if (arrived === undefined || (endedBy === undefined && !mayBeOld)) return true;
  return arrived >= author.since - CLOCK_SLACK_MS && arrived <= (endedBy ?? Infinity);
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

/** With the folders above, which it may have made. */
function writtenBy(tool: Suspects["tool"]): Set<string> {
  return new Set(tool?.paths.flatMap((path) => [path, ...ancestorsOf(path)]).map(toBytes));
}

export interface Shares {
  /** What has only come into view. */
  adopted: TreeChange[];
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
  const written = writtenBy(tool);
  const planned = new Map(undo?.changes.map((change) => [change.path, change]));
  const moving = new Set(movesIn(undo?.changes ?? []).map(({ identity }) => identity));
  const shares: Shares = { adopted: [], person: [], undo: [], job: [], tool: [] };
  for (const finding of findings.changes) {
    const { change } = finding;
    if (finding.isAdopted) shares.adopted.push(change);
    else if (isPartOf(planned.get(change.path), change) || moving.has((change.after ?? change.before)?.identity ?? ""))
      shares.undo.push(change);
    else if (written.has(change.path)) shares.tool.push(change);
    else if (job && mayHaveMade(job, finding, findings.mayBeOld)) shares.job.push(markMovedIn(job, finding, findings));
    else shares.person.push(change);
  }
  for (const name of ["adopted", "person", "undo", "job", "tool"] as const) shares[name] = fold(shares[name]);
  return shares;
}

export type UnrecordedShares = CheckpointReplies["cut"]["unrecorded"];

/** What changed inside unkept folders is the file tool's where it wrote there, and otherwise the job's. */
export function shareUnseen(project: string, { unseen }: Findings, tool: Suspects["tool"]): UnrecordedShares {
  const written = writtenBy(tool);
  const shares: UnrecordedShares = { job: [], tool: [] };
  for (const { path, why } of unseen.slice(0, MAX_UNSEEN)) {
    shares[written.has(path) ? "tool" : "job"].push({ path: nameIn(project, path), why });
  }
  return shares;
}
