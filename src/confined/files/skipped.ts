// Says what a search that found nothing has skipped, since "nothing" may otherwise be taken for "not there".
import { KIB, MIB } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";
import { clip } from "../../base/text.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { Guard } from "./guard.ts";
import { readAt } from "./read-at.ts";
import type { RipgrepEnd } from "./ripgrep.ts";
import type { SearchArea } from "./search-area.ts";

const TIME_LIMIT_MS = 1500;
const MAX_NAMED = 3;
const SAMPLE_BYTES = 4 * MIB;

const WAYS = {
  ignored: "include_ignored takes in ignored files.",
  binary: "A binary file is searched when it is the path.",
  "through a symlink": "A symlink is followed when it is the path.",
};
type Reason = keyof typeof WAYS;

interface Question {
  /** Makes ripgrep give the names of the files that count. */
  args: string[];
  readsContent: boolean;
}

async function reasonFor(guard: Guard, path: string, { readsContent }: Question): Promise<Reason> {
  if (new DiskSnapshot().realPath(path) !== path) return "through a symlink";
  // The file may have gone meanwhile, which must not fail the search.
  const isBinary = (): Promise<boolean> =>
    guard.withFile(path, ({ fd }) => readAt(fd, 0, SAMPLE_BYTES).includes(0)).catch(() => false);
  return readsContent && (await isBinary()) ? "binary" : "ignored";
}

async function findSkipped(guard: Guard, area: SearchArea, question: Question): Promise<string[]> {
  const wide = area.widened();
  const disk = new DiskSnapshot();
  const found: { name: string; path: string }[] = [];
  function line(reported: string): void {
    const path = wide.pathOf(reported);
    const name = wide.shown(path);
    if (name === undefined || found.length > MAX_NAMED) return;
    if (guard.allows("read", disk.realPath(path))) found.push({ name, path });
  }
  const feed = splitLines(64 * KIB, { line, overflow() {} }, 0);
  const consume = (chunk: Buffer): boolean => (feed(chunk), found.length <= MAX_NAMED);
  const { isLate } = await wide.run(question.args, { consume }, TIME_LIMIT_MS);
  if (found.length === 0 && !isLate) return [];
  if (found.length === 0) {
    return area.includesIgnored
      ? ["Symlinks were not followed."]
      : ["Ignored files were skipped, and symlinks not followed.", WAYS.ignored];
  }

  const named = found.slice(0, MAX_NAMED).toSorted((a, b) => a.name.localeCompare(b.name));
  const reasons = await Promise.all(named.map(({ path }) => reasonFor(guard, path, question)));
  const list = named.map(({ name }, index) => `${clip(name, 120)} (${reasons[index]})`).join(", ");
  const more = found.length > MAX_NAMED ? " and more" : "";
  return [`These would match, and were skipped: ${list}${more}.`, ...new Set(reasons.map((reason) => WAYS[reason]))];
}

/** The whole of an empty result. `what` is "files" or "matches". */
export async function emptyResult(
  guard: Guard,
  area: SearchArea,
  end: RipgrepEnd,
  what: string,
  question: Question,
): Promise<string> {
  const sentences = area.isFolder ? await findSkipped(guard, area, question) : [];
  if (end.hasUnreadable) sentences.push("Some paths could not be read.");
  return sentences.length === 0 ? `[No ${what}]` : `[No ${what}. ${sentences.join(" ").slice(0, -1)}]`;
}
