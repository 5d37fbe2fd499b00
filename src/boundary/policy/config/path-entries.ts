// Reads one entry of a list of paths. Syntax that a shell or a .gitignore would expand is an error here, since the rule
// would otherwise be accepted and protect nothing.
import { PaddockError } from "../../../base/errors.ts";
import { anchorPath, type Origin } from "../../../os/paths.ts";
import type { Disk } from "../../../os/disk-view.ts";
import type { Glob } from "../globs.ts";

export interface PathEntry {
  text: string;
  /** The file or option that holds it, and its key there. */
  source: string;
  key: string;
  /** Where it starts, if it is relative. */
  origin: Origin;
}

interface Mistake {
  pattern: RegExp;
  cause: string;
  fix: string;
}

const IS_WINDOWS = process.platform === "win32";
const SEPARATOR = IS_WINDOWS ? /[\\/]/ : /\//;

const MISTAKES: Mistake[] = [
  {
    pattern: /^!/,
    cause: "starts with !, but a rule cannot be negated",
    fix: "Remove the entry. To leave a path out of a rule, make that rule narrower.",
  },
  {
    pattern: /^\$\w|\$[A-Z{(]|%[A-Za-z_]{3,}%/,
    cause: "holds a variable, but variables are not expanded",
    fix: "Write the path out. ~/ stands for your home folder.",
  },
  {
    pattern: /^~[^\\/]/,
    cause: "starts with ~, but only ~/ is expanded",
    fix: "Write ~/ for your own home folder, the full path for another, or ./~ for a name that starts with ~.",
  },
  {
    pattern: /\{[^{},]*,[^{}]*\}|\{\w+\.\.\w+\}|[@+!*]\([^()]*\)/,
    cause: "lists alternatives, but they are not expanded",
    fix: 'Write an entry for each, as in "*.pem" and "*.key".',
  },
  {
    // Other brackets are plain names, as in app/[id].
    pattern: /\?|\[[!^][^[\]]+\]|\[(\w-\w)+\]|\*[^*/[]*\[\w+\]/,
    cause: "holds ? or a set of characters, but * and ** are the only wildcards",
    fix: "Write an entry for each name, or use * in `deny`.",
  },
  {
    pattern: /[^\\/]\*\*|\*\*[^\\/]/,
    cause: "has ** inside a name, but ** stands only for whole folders",
    fix: 'For a name at any depth, write it as in "**/*.pem".',
  },
  {
    pattern: /^[^*]*\*.*[\\/]\.\.([\\/]|$)/,
    cause: "has .. after a wildcard",
    fix: "Name the folder that .. leads to.",
  },
  { pattern: /^[a-z]{2,}:\/\//, cause: "is a URL", fix: "Write a path." },
  { pattern: /, | (\.\w|[.~]?\/)/, cause: "looks like several paths", fix: "Write an entry for each." },
  {
    pattern: /^[\s\p{Cf}"'`“”‘’]|[\s\p{Cf}"`“”]$/u,
    cause: "starts or ends with a space, a quotation mark or an invisible character",
    fix: "Remove it. That often comes with text pasted from a page.",
  },
];

const BACKSLASH: Mistake = {
  pattern: /\\/,
  cause: "holds a backslash, which neither separates folders nor escapes a character",
  fix: "Separate folders with /.",
};

const WILDCARD: Mistake = {
  pattern: /\*/,
  cause: "holds a wildcard, but only `deny` and `mask` take those",
  fix: "Name each path, or the folder that holds them.",
};

const ANCHORED: Mistake = {
  pattern: /^\/[^/]+/,
  cause: "starts with /, which is the top of the disk and not of the project",
  fix: "Leave out the first /.",
};

const COMMON_MISTAKES = IS_WINDOWS ? MISTAKES : [...MISTAKES, BACKSLASH];

function errorOf({ source, key, text }: PathEntry, { cause, fix }: Mistake): PaddockError {
  return new PaddockError("invalid_argument", `${source}: the entry ${JSON.stringify(text)} of ${key} ${cause}`, fix);
}

/** Every folder on the way must exist too, since a later `..` would hide one that does not. */
function exists(text: string, origin: Origin, disk: Disk): boolean {
  const names = text.split(SEPARATOR);
  return names.every((_, index) => {
    const path = anchorPath(names.slice(0, index + 1).join("/"), origin);
    return disk.entry(disk.realPath(path)).kind !== "absent";
  });
}

/** The absolute name that an entry gives, with its symlinks not yet followed. */
export function plainName(entry: PathEntry, disk: Disk): string {
  const { text, origin } = entry;
  const mistake = [WILDCARD, ...COMMON_MISTAKES].find(({ pattern }) => pattern.test(text));
  if (mistake && !exists(text, origin, disk)) throw errorOf(entry, mistake);
  return anchorPath(text, origin);
}

/** As in a .gitignore: its first name is in the project, and is not at the top of the disk. */
function isAnchored({ text, origin }: PathEntry, disk: Disk): boolean {
  const [top] = ANCHORED.pattern.exec(text) ?? [];
  return top !== undefined && !exists(top, origin, disk) && exists(`.${top}`, origin, disk);
}

/** The real path, or the glob, that an entry of `deny` or `mask` gives. */
export function deniedBy(entry: PathEntry, disk: Disk): string | Glob {
  const { text, origin } = entry;
  if (isAnchored(entry, disk)) throw errorOf(entry, ANCHORED);
  const names = text.split(SEPARATOR);
  const first = names.findIndex((name) => name.includes("*"));
  if (first === -1) return disk.realPath(plainName(entry, disk));

  const folder = first === 0 ? "." : `${names.slice(0, first).join("/")}/`;
  const parts = names.slice(first).filter((name) => name !== "" && name !== ".");
  // A folder that exists is meant, however odd its name.
  const doubtful = first > 0 && exists(folder, origin, disk) ? `./${parts.join("/")}` : text;
  const mistake = COMMON_MISTAKES.find(({ pattern }) => pattern.test(doubtful));
  // A sound glob stays one even if a file is named just so, since the agent could have made that file.
  if (!mistake) return { base: disk.realPath(anchorPath(folder, origin)), parts };
  if (exists(text, origin, disk)) return disk.realPath(anchorPath(text, origin));
  throw errorOf(entry, mistake);
}
