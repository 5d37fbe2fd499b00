// What a few toolchains must be told, beyond the place of a cache, to work quietly with private storage.
import { mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { delimiter, join } from "node:path";
import { unless } from "../../base/errors.ts";
import { DiskSnapshot, realPath } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import type { Variables } from "../policy/environment.ts";
import { expandLocation } from "../policy/secrets.ts";
import type { FindLauncher } from "./launchers.ts";

export interface PrivatePlaces {
  workspace: string;
  locations: Locations;
  inherited: Variables;
  find: FindLauncher;
  /** Where commands see each private cache, by its name. */
  places: ReadonlyMap<string, string>;
  /** A private folder, as commands see it. */
  moved: string;
  /** The same folder as this process reaches it, for as long as no command has run. */
  source: string | undefined;
}

/** The JVM takes the home folder from the account, and not from HOME. */
function isInAccountHome(place: string, name: string): boolean {
  const home = unless(["ERR_SYSTEM_ERROR"], () => userInfo().homedir);
  return home !== undefined && place === realPath(join(home, name));
}

export function gradleVariables({ places, inherited }: PrivatePlaces): Record<string, string> {
  const place = places.get("gradle");
  if (place === undefined || inherited.GRADLE_USER_HOME || isInAccountHome(place, ".gradle")) return {};
  return { GRADLE_USER_HOME: place };
}

/** Maven has no variable for its repository, only an option. */
export function mavenVariables({ places, inherited }: PrivatePlaces): Record<string, string> {
  const place = places.get("maven");
  const options = inherited.MAVEN_OPTS ?? "";
  // Maven splits its options at every space.
  if (place === undefined || /\s/.test(place) || options.includes("-Dmaven.repo.local=")) return {};
  if (isInAccountHome(place, ".m2/repository")) return {};
  return { MAVEN_OPTS: `${options} -Dmaven.repo.local=${place}`.trim() };
}

function hasLinkMode({ workspace, locations, inherited }: PrivatePlaces): boolean {
  const disk = new DiskSnapshot();
  const files = [
    ...["$UV_CONFIG_FILE", "$CONFIG/uv/uv.toml"].flatMap((file) => expandLocation(file, locations.home, inherited)),
    ...["uv.toml", "pyproject.toml"].map((name) => join(workspace, name)),
  ];
  const isSetIn = (file: string): boolean => /^[ \t]*link-mode\b/m.test(disk.read(disk.realPath(file)) ?? "");
  return inherited.UV_LINK_MODE !== undefined || files.some(isSetIn);
}

export function uvVariables(context: PrivatePlaces): Record<string, string> {
  const { places, inherited, moved, find } = context;
  const variables: Record<string, string> = {};
  // No hard link can lead from a private cache into the project, and uv warns each time that it finds this out.
  if (places.has("uv") && !hasLinkMode(context)) variables.UV_LINK_MODE = "copy";
  // A tool that is installed here goes with the session, so no link to it may stay in the person's ~/.local/bin.
  if (places.has("uv-tools") && inherited.UV_TOOL_BIN_DIR === undefined) {
    variables.UV_TOOL_BIN_DIR = join(moved, "uv-bin");
    if (inherited.PATH && find("uv")) variables.PATH = inherited.PATH + delimiter + variables.UV_TOOL_BIN_DIR;
  }
  return variables;
}

/** `fnm use` replaces a link that belongs to the person's shell. The sandbox gets a link of its own, as each shell does. */
export function fnmVariables({ inherited, moved, source }: PrivatePlaces): Record<string, string> {
  const { FNM_MULTISHELL_PATH: link, PATH = "" } = inherited;
  const version = link && unless(["ENOENT", "EINVAL", "EACCES", "EPERM", "ENOTDIR"], () => readlinkSync(link));
  if (!link || !version) return {};
  if (source) {
    mkdirSync(join(source, "fnm"), { recursive: true });
    unless(["EEXIST"], () => symlinkSync(version, join(source, "fnm/current")));
  }
  const own = join(moved, "fnm/current");
  const folders = PATH.split(delimiter).map((folder) => (folder === join(link, "bin") ? join(own, "bin") : folder));
  return { FNM_MULTISHELL_PATH: own, PATH: folders.join(delimiter) };
}
