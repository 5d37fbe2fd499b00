// Whether what the agent writes under a path can run outside the sandbox. Every path here is a real one.
import { basename, dirname, join, relative, sep } from "node:path";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import { knownCaches } from "./caches.ts";
import type { Disk } from "../../os/disk-view.ts";
import type { Variables } from "./environment.ts";
import { isGitFolder } from "./git.ts";
import { PROFILES } from "./profiles.ts";
import { findSettingsFiles } from "./secret-files.ts";
import { expandLocation, type SecretLocations } from "./secrets.ts";
import { START_UP, SYSTEM_FOLDERS } from "./start-up.ts";

export const NO_SANDBOX = "This is as good as no sandbox";

/** The search for repositories holds up a prompt, so it ends after this many folders, the shallowest first. */
const MAX_FOLDERS = 2000;
const MAX_NAMED = 3;

export interface Surroundings {
  home: string;
  secrets: SecretLocations;
  searchPath: readonly string[];
  /** The person's variables, some of which move a folder. */
  inherited?: Variables;
}

const overlaps = (a: string, b: string): boolean => isWithin(a, b) || isWithin(b, a);

/** A dotfile manager or an installer links each file of a folder to where it really lives. */
function withLinkTargets(names: readonly string[], disk: Disk): string[] {
  return names.flatMap((name) => {
    const path = disk.realPath(name);
    const links = disk.children(path).filter(({ kind }) => kind === "symlink");
    return [path, ...links.map((link) => disk.realPath(join(path, link.name)))];
  });
}

function holdsStartUpCode(path: string, { home, secrets, inherited = {} }: Surroundings, disk: Disk): boolean {
  // Such as .vimrc, .xinitrc and .psqlrc.
  if (dirname(path) === home && /^\..+rc$/.test(basename(path))) return true;
  const listed = Object.values(START_UP).flatMap((patterns) =>
    patterns.flatMap((one) => expandLocation(one, home, inherited)),
  );
  const rcFiles = disk.list(home).filter((name) => /^\..+rc$/.test(name));
  const places = [
    ...withLinkTargets([...listed, ...rcFiles.map((name) => join(home, name))], disk),
    ...secrets.settingsFiles.map((file) => disk.realPath(file.path)),
    ...findSettingsFiles(secrets, disk),
    ...SYSTEM_FOLDERS.map((folder) => disk.realPath(folder)),
  ];
  // A place that holds the whole home folder says nothing of one path in it.
  return places.some((place) => overlaps(path, place) && !(isWithin(home, place) && isWithin(path, home)));
}

function hasProtectedPart(path: string): boolean {
  const spelled = `${path.split(sep).join("/")}/`;
  // Of a name such as .github/hooks, the first part alone is no danger: the second stays protected below it.
  return PROFILES.agent.protectedNames.some((name) => spelled.includes(`/${name}/`));
}

/** The warning for a path whose content is run or trusted with no further step by the person. */
export function dangerOfWriting(path: string, surroundings: Surroundings, disk: Disk): string | undefined {
  const { home, searchPath } = surroundings;
  if (isWithin(home, path)) return `${NO_SANDBOX}: ${path} holds your home folder, with every start-up file.`;
  if (holdsStartUpCode(path, surroundings, disk))
    return `${NO_SANDBOX}: what is written in ${path} runs outside it, as a start-up file or a program.`;
  const programs = searchPath.map((folder) => disk.realPath(folder));
  const linkedPrograms = withLinkTargets(
    programs.filter((folder) => isWithin(folder, home)),
    disk,
  );
  if ([...programs, ...linkedPrograms].some((place) => overlaps(path, place)))
    return `${NO_SANDBOX}: ${path} holds programs on your PATH.`;
  if (isGitFolder(disk, path))
    return "Your hooks, and settings that run a program, stay as they are. The agent can rewrite history, change remotes, and leave a submodule or a rebase plan that your own git would act on.";
  if (ancestorsOf(path).some((folder) => isGitFolder(disk, folder)))
    return `${NO_SANDBOX}: ${path} can make your own git run any program.`;
  return hasProtectedPart(path) ? `Programs outside the sandbox run or trust what is in ${path}.` : undefined;
}

/** The repositories below a folder, not counting its own. */
function repositoriesBelow(top: string, disk: Disk): string[] {
  const found: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    const children = disk.children(folder);
    const has = (wanted: string): boolean => children.some(({ name }) => name === wanted);
    if (folder !== top && (has(".git") || (has("HEAD") && isGitFolder(disk, folder)))) {
      found.push(folder);
      continue;
    }
    for (const { name, kind } of children) {
      const isWorthSearching = kind === "directory" && name !== ".git" && name !== "node_modules";
      if (isWorthSearching && folders.length < MAX_FOLDERS) folders.push(join(folder, name));
    }
  }
  return found;
}

/** The warning for a path whose content runs when the person next uses it. */
export function cautionOfWriting(path: string, { home, inherited = {} }: Surroundings, disk: Disk): string | undefined {
  const repositories = repositoriesBelow(path, disk).map((folder) => relative(path, folder));
  if (repositories.length > 0) {
    const more = repositories.length > MAX_NAMED ? ` and ${repositories.length - MAX_NAMED} more` : "";
    const named = repositories.toSorted().slice(0, MAX_NAMED).join(", ") + more;
    return `${path} holds git repositories (${named}). The agent can change the code and scripts of each, which you run outside the sandbox.`;
  }

  // A folder of its own in the general cache is the usual thing for a tool to need.
  const known = knownCaches(home, inherited, (file) => disk.read(disk.realPath(file)));
  const caches = known.map((cache) => ({ ...cache, path: disk.realPath(cache.path) }));
  if (caches.some((cache) => (cache.name === "cache" ? isWithin(cache.path, path) : overlaps(path, cache.path))))
    return `Your own builds run what is cached in ${path}, outside the sandbox.`;

  const isSetting = expandLocation("$CONFIG", home, inherited).some((folder) => isWithin(path, disk.realPath(folder)));
  if (isSetting && disk.entry(path).kind !== "absent")
    return `A program outside the sandbox takes its settings from ${path}, and settings can often name a command to run.`;
  return undefined;
}
