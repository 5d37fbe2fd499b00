// Which files hold secrets at this moment. Nothing is remembered from one call to the next.
import { basename, dirname, join, sep } from "node:path";
import { absolutePath, isWithin } from "../../os/paths.ts";
import type { Disk } from "../../os/disk-view.ts";
import { redact } from "./redact/index.ts";
import { findLinkTargets } from "./secret-links.ts";
import { type SecretLocations, secretLocations, type SettingsFile } from "./secrets.ts";

export interface SecretFile {
  /** A name, which may pass through symlinks. It need not exist. */
  path: string;
  /** What the file is to show. Without it, the file or folder is hidden. */
  redacted?: string;
}

export interface SecretContext {
  /**
   * The configuration files of the known repositories. Give none for a backend without mounts: it could only hide such
   * a file, and git does not run without it.
   */
  gitConfigs: readonly string[];
  /** Whether a listed location needs a rule even while it is absent. By default each does. */
  mattersWhenAbsent?: (path: string) => boolean;
}

const WITHHELD_WHOLE = "# Paddock withholds this file: it could not be read whole and checked for secrets.\n";

/** What a folder of start-up files holds besides them, such as a README, has another ending. */
const START_UP_FILE = /^[^.]+$|\.(sh|bash|bashrc|zsh|fish|conf|env|rc|local)$/;

/**
 * Tells which paths below a home folder are certainly absent. Most listed locations are, and one listing of their folder
 * costs far less than a look-up of each.
 */
function existenceIn(home: string, disk: Disk): (path: string) => boolean {
  const prefix = home + sep;
  const listings = new Map<string, Set<string> | undefined>();
  function namesIn(folder: string): Set<string> | undefined {
    if (folder !== home && !mayExist(folder)) return new Set();
    const names = disk.list(folder);
    // A folder that cannot be listed may still be entered. The disk may ignore case.
    return names.length === 0 ? undefined : new Set(names.map((name) => name.toLowerCase()));
  }
  function mayExist(path: string): boolean {
    if (!path.startsWith(prefix)) return true;
    const folder = path.slice(0, path.lastIndexOf(sep));
    if (!listings.has(folder)) listings.set(folder, namesIn(folder));
    const names = listings.get(folder);
    if (names === undefined || names.size === 0) return names === undefined;
    const name = path.slice(folder.length + 1).toLowerCase();
    return names.has(name) || name === "*";
  }
  return mayExist;
}

/** The same locations, without those that are absent. */
function existing(locations: SecretLocations, disk: Disk): SecretLocations {
  const mayExist = existenceIn(locations.home, disk);
  return {
    ...locations,
    credentials: locations.credentials.filter(mayExist),
    appData: locations.appData.filter(mayExist),
    settingsFiles: locations.settingsFiles.filter(({ path }) => mayExist(path)),
  };
}

/** The same locations in each home folder of Windows. A look-up there is slow, so `AppData` is hidden as one. */
function windowsLocations({ windowsUsers }: SecretLocations, disk: Disk): SecretLocations[] {
  const found: SecretLocations[] = [];
  for (const users of windowsUsers) {
    if (disk.entry(disk.realPath(users)).kind !== "directory") continue;
    for (const { name } of disk.children(users).filter(({ kind }) => kind === "directory")) {
      const home = join(users, name);
      // Another person's home cannot be listed, nor read.
      if (disk.list(home).length === 0) continue;
      const all = secretLocations(home, {});
      const appData = join(home, "AppData");
      const others = all.appData.filter((path) => isWithin(path, home) && !isWithin(path, appData));
      found.push(existing({ ...all, appData: [appData, join(home, "NTUSER.DAT"), ...others] }, disk));
    }
  }
  return found;
}

function linkTargetsOf({ home, credentials, appData }: SecretLocations, disk: Disk): string[] {
  const search = (names: string[], reach: "top" | "deep"): string[] =>
    names
      .map((name) => disk.realPath(name))
      .filter((path) => disk.entry(path).kind === "directory")
      .flatMap((folder) => findLinkTargets(folder, reach, disk.realPath(home), disk));
  return [...search(credentials, "deep"), ...search(appData, "top")];
}

function expandFolder({ path, format }: SettingsFile, disk: Disk): SettingsFile[] {
  if (basename(path) !== "*") return [{ path, format }];
  const folder = disk.realPath(dirname(path));
  const names = disk.entry(folder).kind === "directory" ? disk.list(folder) : [];
  return names.filter((name) => START_UP_FILE.test(name)).map((name) => ({ path: join(folder, name), format }));
}

/** Looks at each file, and at those that it includes. `seen` collects their real paths, so each is judged once. */
function redactAll(files: SettingsFile[], home: string, disk: Disk, seen: Set<string>): SecretFile[] {
  const found: SecretFile[] = [];
  const pending = [...files];
  for (const { path, format } of pending) {
    const real = disk.realPath(path);
    if (seen.has(real) || disk.entry(real).kind !== "file") continue;
    seen.add(real);
    const text = disk.read(real);
    const redaction = text === undefined ? undefined : redact(format, text);
    if (!redaction) {
      // git stops at a file of the person's that it cannot open, and so does a POSIX shell.
      found.push(format === "git" || format === "shell" ? { path, redacted: WITHHELD_WHOLE } : { path });
      continue;
    }
    const locate = (name: string): string => absolutePath(name, { cwd: dirname(path), home });
    if (redaction.text !== text) found.push({ path, redacted: redaction.text });
    for (const source of redaction.secretSources.map(locate)) {
      if (disk.entry(disk.realPath(source)).kind === "file") found.push({ path: source });
    }
    for (const name of redaction.includes) pending.push({ path: locate(name), format });
  }
  return found;
}

/**
 * The files and folders to hide, then the files to show redacted. None of the latter lies in one of the former. A listed
 * location of the person's own home is named even when it is absent, since it may appear while a command runs.
 */
export function findSecretFiles(locations: SecretLocations, disk: Disk, context: SecretContext): SecretFile[] {
  const found: SecretFile[] = [];
  const seen = new Set<string>();
  for (const place of [existing(locations, disk), ...windowsLocations(locations, disk)]) {
    for (const path of [...place.credentials, ...place.appData, ...linkTargetsOf(place, disk)]) found.push({ path });
    const files = place.settingsFiles.flatMap((file) => expandFolder(file, disk));
    found.push(...redactAll(files, place.home, disk, seen));
  }
  // These come last, so that a repository cannot have a file of the home folder judged by its own, looser rules.
  const repositories = context.gitConfigs.map((path): SettingsFile => ({ path, format: "git-repository" }));
  found.push(...redactAll(repositories, locations.home, disk, seen));

  const hidden = found.filter(({ redacted }) => redacted === undefined).map(({ path }) => path);
  const hiddenTargets = hidden.map((path) => disk.realPath(path));
  const isShown = ({ path, redacted }: SecretFile): boolean => {
    if (redacted === undefined) return false;
    const real = disk.realPath(path);
    return !hiddenTargets.some((target) => isWithin(real, target));
  };
  const listed = [...locations.credentials, ...locations.appData].filter(context.mattersWhenAbsent ?? (() => true));
  const names = new Set([...listed, ...hidden]);
  return [...Array.from(names, (path) => ({ path })), ...found.filter(isShown)];
}

/** The real paths of the person's settings and start-up files, and of the files that those include. */
export function findSettingsFiles({ settingsFiles, home }: SecretLocations, disk: Disk): string[] {
  const seen = new Set<string>();
  const files = settingsFiles.flatMap((file) => expandFolder(file, disk));
  redactAll(files, home, disk, seen);
  return [...seen];
}
