// Looks for three ways out that no path rule closes: a hard link, a FIFO, and a socket that the kernel does not list.
// It only lists folders and reads metadata. It never opens or connects to what it finds.
import { type Dirent, lstatSync, opendirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { fromBytes, toBytes } from "../base/bytes.ts";
import { errnoOf, messageOf } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { matchesGlob } from "../boundary/policy/globs.ts";
import { showsHost, type PathRule, type RuleSet } from "../boundary/policy/rules.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import { realPath } from "../os/disk.ts";
import { boundSocketPaths } from "../os/linux.ts";
import { displayPath, isWithin, type Origin } from "../os/paths.ts";

/** The project and the home folder each get this much. */
const LIMITS = { entries: 300_000, milliseconds: 5000 };
const SHOWN_PATHS = 5;
/** The entry has gone meanwhile, or the sandbox cannot get at it either. */
const OUT_OF_REACH = ["ENOENT", "ENOTDIR", "EACCES", "EPERM"];

interface Findings {
  fifos: string[];
  sockets: string[];
  /** The project's files that have several names, by device and inode. */
  linked: Map<string, { links: number; paths: string[] }>;
}

interface Walk {
  enters: (folder: string) => boolean;
  /** `bytes` is the path as a byte string, since a name need not be UTF-8. */
  visit: (entry: Dirent, bytes: string) => void;
  limits: typeof LIMITS;
}

function* entriesOf(bytes: string): Generator<Dirent> {
  const folder = opendirSync(Buffer.from(bytes, "latin1"), { encoding: "latin1" });
  try {
    for (let entry = folder.readSync(); entry; entry = folder.readSync()) yield entry;
  } finally {
    folder.closeSync();
  }
}

/** Visits the shallowest entries first, and follows no symlink. Returns why it is incomplete, if it is. */
function walk(root: string, { enters, visit, limits }: Walk): string | undefined {
  const deadline = performance.now() + limits.milliseconds;
  const folders = [toBytes(root)];
  let visited = 0;
  let failure: string | undefined;
  for (const folder of folders) {
    try {
      for (const entry of entriesOf(folder)) {
        if (visited === limits.entries || performance.now() > deadline)
          return `it stopped after ${count(visited, "entry", "entries")}`;
        visited++;
        const bytes = join(folder, entry.name);
        if (!entry.isDirectory()) visit(entry, bytes);
        else if (enters(fromBytes(bytes))) folders.push(bytes);
      }
    } catch (error) {
      if (!OUT_OF_REACH.includes(errnoOf(error) ?? "")) failure ??= messageOf(error);
    }
  }
  return failure;
}

function addIfLinked({ linked }: Findings, bytes: string): void {
  const stats = lstatSync(Buffer.from(bytes, "latin1"), { bigint: true, throwIfNoEntry: false });
  if (!stats || stats.nlink < 2) return;
  const key = `${stats.dev}:${stats.ino}`;
  const file = linked.get(key) ?? { links: Number(stats.nlink), paths: [] };
  file.paths.push(fromBytes(bytes));
  linked.set(key, file);
}

function listSome(names: readonly string[]): string {
  const more = names.length - SHOWN_PATHS;
  return names.slice(0, SHOWN_PATHS).join(", ") + (more > 0 ? `, and ${more} more` : "");
}

/** A top-level folder with many files is named once, and last, so that a package store hides no single file. */
function summarize(paths: readonly string[], project: string): string[] {
  const byFolder = new Map<string, string[]>();
  for (const name of paths.map((path) => relative(project, path)).toSorted()) {
    const [top = ""] = name.split(sep);
    const names = byFolder.get(top) ?? [];
    names.push(name);
    byFolder.set(top, names);
  }
  return [...byFolder]
    .toSorted(([, a], [, b]) => a.length - b.length)
    .flatMap(([top, names]) => (names.length > SHOWN_PATHS ? [`${top}${sep} (${names.length} files)`] : names));
}

function hardLinkNotes({ linked }: Findings, project: string): string[] {
  const shared = [...linked.values()].flatMap(({ links, paths }) => (paths.length < links ? paths : []));
  if (shared.length === 0) return [];
  return [
    `The project has ${count(shared.length, "hard link")} whose other name is outside it, or hidden: ` +
      `${listSome(summarize(shared, project))}. A command that writes one in place changes the other file too. ` +
      "Replace each with a copy, or list it under `read_only`. pnpm copies with `--package-import-method copy`.",
  ];
}

function fifoNotes({ fifos }: Findings, origin: Origin): string[] {
  if (fifos.length === 0) return [];
  const names = fifos.map((path) => displayPath(path, origin)).toSorted();
  return [
    `The sandbox can see ${count(fifos.length, "FIFO")}: ${listSome(names)}. ` +
      "A command can talk to the program at the other end, even in a read-only folder. " +
      "Remove each, or list it under `deny`.",
  ];
}

function socketNotes({ sockets }: Findings, origin: Origin): string[] {
  const listed = new Set(boundSocketPaths().map(realPath));
  const unlisted = sockets.filter((path) => !listed.has(path));
  if (unlisted.length === 0) return [];
  const names = unlisted.map((path) => displayPath(path, origin)).toSorted();
  return [
    `The sandbox can see ${count(unlisted.length, "Unix socket")} that Paddock cannot find by itself: ` +
      `${listSome(names)}. If a program still listens on one, a command can connect to it. ` +
      "Remove each, list it under `deny`, or set `sandbox.unix_sockets` to none.",
  ];
}

/** A FIFO or a socket in a private area is not the host's, even where the area starts with the host's files. */
const showsHostFiles = (rule: PathRule): boolean => showsHost(rule) && rule.reason !== "private";

/** A note for each kind of opening in the project and the home folder, and for a search that was cut short. */
export function describeOpenings(
  rules: RuleSet,
  settings: Settings,
  origin: Origin,
  limits: typeof LIMITS = LIMITS,
): string[] {
  const { cwd: project, home } = origin;
  const findings: Findings = { fifos: [], sockets: [], linked: new Map() };
  const shownPaths = rules.sorted().flatMap((rule) => (showsHostFiles(rule) ? [rule.path] : []));
  const isVisible = (path: string): boolean =>
    showsHostFiles(rules.ruleFor(path)) && !settings.denyGlobs.some((glob) => matchesGlob(glob, path));
  const enters = (folder: string): boolean =>
    folder !== project && (isVisible(folder) || shownPaths.some((path) => isWithin(path, folder)));

  function visit(entry: Dirent, bytes: string): void {
    const path = fromBytes(bytes);
    if (entry.isFIFO() && isVisible(path)) findings.fifos.push(path);
    if (entry.isSocket() && isVisible(path)) findings.sockets.push(path);
    if (entry.isFile() && isWithin(path, project) && isVisible(path)) addIfLinked(findings, bytes);
  }

  const incomplete: string[] = [];
  for (const root of isWithin(home, project) ? [project] : [project, home]) {
    const cause = walk(root, { enters, visit, limits });
    if (cause) incomplete.push(`The search of ${root} for hard links, FIFOs and sockets was cut short: ${cause}.`);
  }
  const reachesSockets = process.platform === "linux" && settings.unixSockets === "own";
  return [
    ...hardLinkNotes(findings, project),
    ...fifoNotes(findings, origin),
    ...(reachesSockets ? socketNotes(findings, origin) : []),
    ...incomplete,
  ];
}
