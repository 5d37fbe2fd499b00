// Unified diffs, git's among them. Models often miscount a hunk's lines, so the counts only settle doubts.
import { fromBytes, toBytes } from "../../../base/bytes.ts";
import { addLine, badPatch, isSpacing, parseHeader, textAfterAt, type FilePatch, type Hunk } from "./model.ts";

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r" };

function unquote(name: string): string {
  const quoted = /^"(.*)"$/.exec(name)?.[1];
  if (quoted === undefined) return name;
  const unescape = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code);
  return fromBytes(toBytes(quoted).replace(/\\([0-3][0-7]{2}|.)/g, unescape));
}

function namesOf(before: string, after: string): Pick<FilePatch, "from" | "to"> {
  const [from, to] = [before, after]
    .map((text) => unquote(text.replace(/\t.*/s, "").trimEnd()))
    .map((name) => (name === "/dev/null" ? undefined : name));
  if ((from ?? "a/").startsWith("a/") && (to ?? "b/").startsWith("b/"))
    return { from: from?.slice(2), to: to?.slice(2) };
  // `diff -u file.orig file` renames nothing.
  return { from: from && (to ?? from), to };
}

function gitNames(line: string): Pick<FilePatch, "from" | "to"> {
  const names = line.slice("diff --git ".length);
  // The two are equal, unless `rename` lines follow and say better.
  const middle = Math.floor(names.length / 2);
  return namesOf(names.slice(0, middle), names.slice(middle + 1));
}

function readGitHeader(file: FilePatch, line: string, index: number): void {
  const [, key, value = ""] = /^(rename from|rename to|new file mode|deleted file mode|new mode) (.+)/.exec(line) ?? [];
  if (/^(GIT binary patch|Binary files |copy from |(new file|new) mode 1[26]0000)/.test(line))
    throw badPatch(index, line, "is about a binary file, a copy or a link, which apply_patch does not handle");
  if (key === "rename from") file.from = unquote(value);
  if (key === "rename to") file.to = unquote(value);
  if (key === "new file mode") file.from = undefined;
  if (key === "deleted file mode") file.to = undefined;
  if (key?.startsWith("new") && /^100[0-7]{3}$/.test(value)) file.mode = parseInt(value, 8) & 0o777;
}

/** A hunk that is being read, and how many lines of each side its header still promises. */
interface OpenHunk {
  hunk: Hunk;
  old: number;
  new: number;
}

/** Then an empty line at the hunk's end is its only context, and does not just set it apart. */
function lacksOldLines(open: OpenHunk): boolean {
  return open.old > 0 && open.old === open.new && open.hunk.lines.every(({ sign }) => sign === "+");
}

export function parseUnified(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  let inGitHeader = false;
  let open: OpenHunk | undefined;
  const startsFile = (index: number): boolean =>
    lines[index]?.startsWith("--- ") === true && lines[index + 1]?.startsWith("+++ ") === true;
  const isHeader = (index: number): boolean => startsFile(index) || /^(@@|diff |Index: |```)/.test(lines[index] ?? "");

  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const file = files.at(-1);
    // "-- a" replaced by "++ b" looks like a header.
    const isContent = open && (!lines[index + 2]?.startsWith("@@") || (open.old === 1 && open.new === 1));
    if (line.startsWith("diff --git ")) {
      files.push({ ...gitNames(line), hunks: [] });
      [inGitHeader, open] = [true, undefined];
    } else if (startsFile(index) && !isContent) {
      const names = namesOf(line.slice(4), lines[++index]?.slice(4) ?? "");
      if (!inGitHeader) files.push({ ...names, hunks: [] });
      else if (file && (!names.from || !names.to || names.from !== names.to || file.from === file.to))
        Object.assign(file, names);
      [inGitHeader, open] = [false, undefined];
    } else if (line.startsWith("@@")) {
      if (!file) throw badPatch(index, line, "starts a hunk before any `---` and `+++` lines name a file");
      const [, start, old = "1", added = "1"] = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))?/.exec(line) ?? [];
      const header = parseHeader(line);
      const heading = header ? undefined : textAfterAt(line).replace(/^[. ]*@@/, "");
      open = {
        hunk: { anchors: [], header, heading, lines: [] },
        old: start ? Number(old) : NaN,
        new: start ? Number(added) : NaN,
      };
      file.hunks.push(open.hunk);
      inGitHeader = false;
    } else if (inGitHeader && file) {
      readGitHeader(file, line, index);
    } else if (open && (lacksOldLines(open) || !isSpacing(lines, index, isHeader))) {
      const isComplete = open.old === 0 && open.new === 0;
      if ((isComplete && line === "-- ") || !addLine(open.hunk, line)) {
        const goesOn = /^[-+]/.test(lines[index + 1] ?? "") && !startsFile(index + 1);
        if (!isHeader(index) && (!isComplete || goesOn)) throw badPatch(index, line, "must begin with a space, - or +");
        open = undefined;
        continue;
      }
      open.old -= Number(/^([ -]|$)/.test(line));
      open.new -= Number(/^([ +]|$)/.test(line));
    }
  }
  return files;
}
