// list_files and search_text.
import { boundedLines } from "../../base/bounded-lines.ts";
import { KIB } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";
import type { FileInputs, FileOutput } from "../../protocol/file-operations.ts";
import type { Guard } from "./guard.ts";
import { linksBelow } from "./links.ts";
import { MATCH_LINE_ARGS, readMatchLines, type MatchLine } from "./match-lines.ts";
import type { RipgrepEnd } from "./ripgrep.ts";
import { SearchArea, TIME_LIMIT_MS } from "./search-area.ts";
import { emptyResult } from "./skipped.ts";

const MAX_LISTED = 200_000;
const OUT_OF_TIME = `[Cut: stopped after ${TIME_LIMIT_MS / 1000} seconds. A narrower path or a glob is quicker]`;
// An escape, a class, or a line break.
const PATTERN_TOKEN = /\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\\\]])*\]|\n/gs;

type SearchInput = FileInputs["search"];

interface Found {
  lines: string[];
  count: number;
  /** There was more than the limit. */
  hasMore: boolean;
  end: RipgrepEnd;
}

async function findNames(area: SearchArea, args: string[], limit: number, withLinks: boolean): Promise<Found> {
  const names: string[] = [];
  const ignored = new Set<string>();
  function add(path: string): void {
    const name = area.shown(path);
    if (name !== undefined) names.push(name);
  }
  const feed = splitLines(64 * KIB, { line: (reported) => add(area.pathOf(reported)), overflow() {} }, 0);
  const consume = (chunk: Buffer): boolean => (feed(chunk), names.length <= limit);
  const onIgnored = (reported: string): void => void ignored.add(area.pathOf(reported));
  const end = await area.run(args, { consume, onIgnored: withLinks ? onIgnored : undefined });
  // After a run that was cut short, not all that is ignored is known.
  if (withLinks && !end.isLate && names.length <= limit)
    for (const link of await linksBelow(area.path, ignored)) add(link);
  const lines = names.slice(0, limit).toSorted();
  return { lines, count: lines.length, hasMore: names.length > limit, end };
}

async function findLines(area: SearchArea, args: string[], input: SearchInput): Promise<Found> {
  const { context, multiline, budget, limit = Infinity } = input;
  const files = new Map<string, string[]>();
  let bytes = 0;
  let count = 0;
  let hasMore = false;
  let lastMatch: MatchLine | undefined;
  function take(line: MatchLine): void {
    const name = bytes <= budget && !hasMore ? area.shown(area.pathOf(line.reported)) : undefined;
    if (name === undefined) return;
    const distance = lastMatch?.reported === line.reported ? line.number - lastMatch.number : Infinity;
    // The limit must not cut a match over several lines in two.
    const isNewMatch = line.isMatch && !(multiline && distance === 1);
    hasMore = isNewMatch && count === limit;
    if (hasMore || (!line.isMatch && count === limit && distance > context)) return;
    const mark = line.isMatch ? ":" : "-";
    const shown = `${name}${mark}${line.number}${mark}${line.text}`;
    const lines = files.get(name) ?? [];
    files.set(name, lines);
    lines.push(shown);
    bytes += Buffer.byteLength(shown) + 1;
    if (isNewMatch) count++;
    if (line.isMatch) lastMatch = line;
  }
  const feed = readMatchLines(take);
  const consume = (chunk: Buffer): boolean => (feed(chunk), bytes <= budget && !hasMore);
  const end = await area.run([...args, ...MATCH_LINE_ARGS, `--context=${context}`], { consume });
  return { lines: [...files.keys()].toSorted().flatMap((name) => files.get(name) ?? []), count, hasMore, end };
}

export async function listFiles(guard: Guard, input: FileInputs["files"]): Promise<FileOutput<"files">> {
  const area = await SearchArea.open(guard, input);
  const args = ["--files"];
  const { lines, count, hasMore, end } = await findNames(area, args, MAX_LISTED, area.isFolder);
  const total = `${end.isLate || hasMore ? "over " : ""}${count}`;
  const text = boundedLines(
    end.isLate ? [...lines, OUT_OF_TIME] : lines,
    input.budget,
    (shown) => `[Cut: ${shown} of ${total} files are shown. A path or a glob narrows them]`,
  );
  return {
    path: area.path,
    text: text || (await emptyResult(guard, area, end, "files", { args, readsContent: false })),
    count,
  };
}

function patternArgs({ pattern, ignoreCase, multiline }: SearchInput): string[] {
  const args = ignoreCase ? ["--crlf", "--ignore-case"] : ["--crlf"];
  if (!multiline) return [...args, `--regexp=${pattern}`];
  // A line break in the pattern matches a CRLF too, as in edit_file.
  const either = pattern.replace(PATTERN_TOKEN, (token) => (token === "\\n" || token === "\n" ? "(?:\\r?\\n)" : token));
  return [...args, "--multiline", "--multiline-dotall", `--regexp=${either}`];
}

export async function searchText(guard: Guard, input: SearchInput): Promise<FileOutput<"search">> {
  const { filesOnly, limit, budget } = input;
  const area = await SearchArea.open(guard, input);
  // Sorting costs ripgrep its threads. With a limit it is worth that, since the same call then gives the same matches.
  const args = [...patternArgs(input), ...(limit === undefined ? [] : ["--sort=path"])];
  const namesArgs = [...args, "--files-with-matches"];
  const { lines, count, hasMore, end } = await (filesOnly
    ? findNames(area, namesArgs, limit ?? MAX_LISTED, false)
    : findLines(area, args, input));
  if (hasMore) lines.push(`[Cut at the limit of ${count}: there are more ${filesOnly ? "files" : "matches"}]`);
  if (end.isLate) lines.push(OUT_OF_TIME);
  const text = boundedLines(
    lines,
    budget,
    (shown) => `[Cut after ${shown} lines: there are more matches. A narrower pattern, path or glob finds fewer]`,
  );
  return {
    path: area.path,
    text: text || (await emptyResult(guard, area, end, "matches", { args: namesArgs, readsContent: true })),
    count,
  };
}
