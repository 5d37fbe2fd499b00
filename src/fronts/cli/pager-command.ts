// Chooses the person's pager. It runs outside the sandbox, so no part of it may come from a folder that an agent writes.
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { PaddockError } from "../../base/errors.ts";
import { resolveConfigured } from "../../boundary/authority/configured-grants.ts";
import { loadConfig, NO_FLAGS } from "../../boundary/authority/load-config.ts";
import { projectFolders } from "../../boundary/authority/project-folders.ts";
import {
  isExecutable,
  isSteerable,
  LAUNCHER_ENVIRONMENT,
  Launchers,
  trustedFolders,
} from "../../boundary/launch/launchers.ts";
import { isTooBroad } from "../../boundary/policy/resolve.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { listArchives } from "../../session/archive.ts";
import { printNote } from "./exit.ts";

// In the project, `./pager` or `python -m pager` would find the agent's files.
const PAGER_FOLDER = "/";

export interface PagerCommand {
  shell: string;
  script: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** This project, every folder in which a session has run, and what the configuration makes writable. */
async function writableFolders(locations: Locations): Promise<string[]> {
  const cwd = process.cwd();
  const { own, enclosing } = projectFolders(cwd);
  const projects = [...own, ...enclosing, ...listArchives(locations).map((session) => session.cwd)];
  const { settings } = await loadConfig({ flags: NO_FLAGS, use: "session", cwd, locations });
  const granted = resolveConfigured(settings.grants, { home: locations.home, writable: [] }).flatMap((resolved) =>
    "grant" in resolved && resolved.grant.kind === "write" ? [resolved.grant.target] : [],
  );
  return [
    ...new Set(projects.filter((folder) => !isTooBroad(folder, locations.home))),
    ...settings.filesystem.read_write,
    ...granted,
  ];
}

/** The files that a command line names: any word may be a program or a script, by its path or through PATH. */
function filesNamedBy(script: string, searchPath: readonly string[], home: string): string[] {
  const expanded = script.replace(/\$\{?(\w+)\}?/g, (_, name: string) => process.env[name] ?? "");
  const words = expanded.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s|&;<>()`=])+/g) ?? [];
  return words.flatMap((quoted) => {
    const word = quoted.replace(/\\(.)|["']/g, "$1").replace(/^~(?=\/)/, () => home);
    if (word.includes("/")) return isAbsolute(word) ? word : resolve(PAGER_FOLDER, word);
    return searchPath.map((folder) => join(folder, word)).find(isExecutable) ?? [];
  });
}

/** Undefined when the person wants no pager, or when none can be run safely. */
export async function findPager(alsoWritable: readonly string[]): Promise<PagerCommand | undefined> {
  const chosen = process.env.PADDOCK_PAGER ?? process.env.PAGER;
  const script = (chosen ?? "less").trim();
  if (script === "" || script === "cat") return undefined;

  const locations = findLocations();
  const writable = [...alsoWritable];
  try {
    writable.push(...(await writableFolders(locations)));
  } catch (error) {
    if (!(error instanceof PaddockError)) throw error;
    printNote(`No pager is used, since it is not known which folders an agent can write: ${error.message}`);
    return undefined;
  }

  const launchers = new Launchers(
    process.env.PATH,
    () => writable,
    () => {},
  );
  const shell = launchers.find("sh");
  if (!shell || (chosen === undefined && !launchers.find(script))) return undefined;

  const searchPath = trustedFolders([process.env.PATH, LAUNCHER_ENVIRONMENT.PATH].join(delimiter), writable);
  const disk = new DiskSnapshot();
  const unsafe = filesNamedBy(script, searchPath, locations.home).find((file) => isSteerable(disk, file, writable));
  if (unsafe !== undefined) {
    printNote(`No pager is used, since an agent can change ${unsafe}.`);
    return undefined;
  }
  const env = { LESS: "FRX", LV: "-c", ...process.env, PATH: searchPath.join(delimiter) };
  return { shell, script, cwd: PAGER_FOLDER, env };
}
