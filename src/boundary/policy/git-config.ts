// Reads git's configuration files. Paddock does not ask git, which may be missing or slow, and would run unconfined.
import { dirname } from "node:path";
import { MIB } from "../../base/limits.ts";
import { anchorPath, type Origin } from "../../os/paths.ts";
import { lookUpFailed, type Disk } from "../../os/disk-view.ts";

export interface GitSetting {
  /** In lower case, as are the keys. */
  section: string;
  subsection: string | undefined;
  key: string;
  value: string;
}

const HEADER = /\[([\w.-]*)(?:\s+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const KEY = /([a-z][a-z0-9-]*)[ \t]*(=?)/iy;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };
const MAX_INCLUDED_FILES = 200;

function endOfLine(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end === -1 ? text.length : end;
}

function readValue(text: string, from: number): { value: string; end: number } {
  let value = "";
  let spaces = "";
  let quoted = false;
  let at = from;
  for (; at < text.length && text[at] !== "\n"; at++) {
    const character = text.charAt(at);
    if (!quoted && (character === "#" || character === ";")) return { value, end: endOfLine(text, at) };
    if (!quoted && " \t\r".includes(character)) {
      if (value !== "") spaces += character;
      continue;
    }
    value += spaces;
    spaces = "";
    if (character === '"') quoted = !quoted;
    else if (text.startsWith("\\\r\n", at)) at += 2;
    else if (character === "\\") value += ESCAPES[text.charAt(++at)] ?? text.charAt(at);
    else value += character;
  }
  return { value, end: at };
}

/** A section's header, or a setting with the comment after it. */
export interface GitConfigPart extends Pick<GitSetting, "section" | "subsection"> {
  start: number;
  end: number;
  setting?: GitSetting;
}

/** Where git would stop at a syntax error, this reads on, so it finds all that git finds. */
export function scanGitConfig(text: string): GitConfigPart[] {
  const found: GitConfigPart[] = [];
  let section = "";
  let subsection: string | undefined;
  for (let at = 0; at < text.length;) {
    const start = at;
    HEADER.lastIndex = KEY.lastIndex = at;
    const header = HEADER.exec(text);
    const [, key, equals] = KEY.exec(text) ?? [];
    if (header) {
      const [name = "", ...parts] = (header[1] ?? "").toLowerCase().split(".");
      if (header[2] !== undefined) parts.push(header[2].replaceAll(/\\(.)/gs, "$1"));
      section = name;
      subsection = parts.length > 0 ? parts.join(".") : undefined;
      at = HEADER.lastIndex;
      found.push({ section, subsection, start, end: at });
    } else if (key) {
      const { value, end } = readValue(text, KEY.lastIndex);
      // A name alone means true.
      const setting = { section, subsection, key: key.toLowerCase(), value: equals ? value : value || "true" };
      at = end;
      found.push({ section, subsection, start, end, setting });
    } else {
      at = /\s/.test(text.charAt(at)) ? at + 1 : endOfLine(text, at);
    }
  }
  return found;
}

export function parseGitConfig(text: string): GitSetting[] {
  return scanGitConfig(text).flatMap(({ setting }) => setting ?? []);
}

/** A path in a setting. It is undefined when there can be no such file. */
export function settingPath(value: string, origin: Origin): string | undefined {
  // `core.hooksPath = NUL` is how people turn hooks off on Windows.
  const isNullDevice = process.platform === "win32" && value.toUpperCase() === "NUL";
  return value === "" || value.includes("\0") || isNullDevice ? undefined : anchorPath(value, origin);
}

export interface GitConfig {
  /** The files that were asked for and all that they include, present or not. */
  files: string[];
  settings: GitSetting[];
}

/** Every include is followed whatever its condition, since the agent may be able to change the branch. */
export function readGitConfig(disk: Disk, names: readonly string[], home: string): GitConfig {
  const files = new Set(names);
  const settings: GitSetting[] = [];
  const read = new Set<string>();
  for (const file of files) {
    const path = disk.realPath(file);
    if (read.has(path)) continue;
    read.add(path);
    for (const setting of parseGitConfig(disk.readWhole(path, 4 * MIB)?.toString() ?? "")) {
      settings.push(setting);
      const isInclude = setting.key === "path" && ["include", "includeif"].includes(setting.section);
      const included = isInclude ? settingPath(setting.value, { cwd: dirname(file), home }) : undefined;
      if (included) files.add(included);
    }
    if (files.size > MAX_INCLUDED_FILES) throw lookUpFailed(file, `it includes over ${MAX_INCLUDED_FILES} files`);
  }
  return { files: [...files], settings };
}

// prettier-ignore
const HARMLESS: Record<string, RegExp> = {
  core: /^(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|safecrlf|eol|quotepath|longpaths|sparsecheckout(cone)?|compression|untrackedcache|worktree)$/,
  remote: /^(url|pushurl|fetch|push|tagopt|mirror|prune|promisor|partialclonefilter)$/,
  branch: /^(remote|pushremote|merge|rebase|description|vscode-merge-base)$/,
  submodule: /^(url|active|branch|ignore)$/,
  lfs: /^(repositoryformatversion|access|locksverify)$/,
  pull: /^(rebase|ff)$/,
  commit: /^gpgsign$/,
  user: /./, push: /./, fetch: /./, advice: /./, color: /./, extensions: /./, index: /./, rerere: /./,
  init: /^defaultbranch$/,
  gc: /^auto(detach)?$/,
};

/** Whether a setting is known to run no program. One that is not known counts as one that does. */
export function isHarmless({ section, key, value }: GitSetting): boolean {
  // An `ext::` URL is a command line.
  return Object.hasOwn(HARMLESS, section) && HARMLESS[section]?.test(key) === true && !/^\w+::/.test(value);
}
