import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { PaddockError } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import { mergeLayers, type Layer, type Values } from "../policy/config/layers.ts";
import { toSettings, type Use } from "../policy/config/to-settings.ts";
import type { Settings } from "../policy/settings.ts";
import type { ProjectFile } from "./config-files.ts";
import { exists, holdsProjectFile, PROJECT_FILE, projectFolders } from "./project-folders.ts";

export interface ConfigFlags {
  overrides: string[];
  writableRoots: string[];
  configFile?: string;
  configEnv?: string;
  noConfig: boolean;
}

export const NO_FLAGS: ConfigFlags = { overrides: [], writableRoots: [], noConfig: false };

export interface Loaded {
  settings: Settings;
  values: Values;
  warnings: string[];
}

export interface LoadOptions {
  flags: ConfigFlags;
  use: Use;
  /** The launch folder, a real path. */
  cwd: string;
  locations: Locations;
  /** Asks the person whether to trust a project's file. */
  confirm?: (file: ProjectFile) => Promise<boolean>;
}

const yaml = (): Promise<typeof import("./config-files.ts")> => import("./config-files.ts");

function warnIfMisnamed(path: string, warnings: string[]): void {
  const misnamed = path.replace(/yaml$/, "yml");
  if (exists(misnamed)) warnings.push(`${misnamed} is not read: the name must be config.yaml.`);
}

/** The layers of the project's files, outermost first. None hides another, and each adds to the denies. */
async function projectLayers({ cwd, locations, confirm }: LoadOptions, warnings: string[]): Promise<Layer[]> {
  const { own, enclosing, unread } = projectFolders(cwd);
  for (const folder of own) warnIfMisnamed(join(folder, PROJECT_FILE), warnings);
  // These folders may be another user's, where a failed look-up is no fault.
  const missed = unread.map((folder) => join(folder, PROJECT_FILE)).find((path) => existsSync(path));
  if (missed) warnings.push(`${missed} is not read: outside a repository, only the launch folder's file counts.`);

  const layers: Layer[] = [];
  for (const folder of enclosing.filter(holdsProjectFile).toReversed()) {
    const file = new (await yaml()).ProjectFile(folder, locations);
    if (file.hasOtherSettings)
      warnings.push(
        `${file.path} is outside the repository ${own.at(-1)}, so only its denies, masks and read_only count.`,
      );
    layers.push(file.protections());
  }
  for (const folder of own.filter(holdsProjectFile).toReversed()) {
    const file = new (await yaml()).ProjectFile(folder, locations);
    if (file.needsTrust && (await confirm?.(file))) file.trust();
    if (file.needsTrust) {
      const advice = `Read it, then run \`paddock config trust\`${folder === cwd ? "" : ` in ${folder}`}.`;
      warnings.push(`${file.path} is not trusted, so only its denies and masks count. ${advice}`);
    }
    layers.push(file.layer());
  }
  return layers;
}

async function fileLayers(options: LoadOptions, warnings: string[]): Promise<Layer[]> {
  const { flags, locations } = options;
  if (flags.configFile !== undefined) {
    const source = resolve(flags.configFile);
    return [{ source, config: (await yaml()).readConfigFile(source, true) }];
  }
  if (flags.configEnv !== undefined) {
    const [source, text] = [`--config-env ${flags.configEnv}`, process.env[flags.configEnv]];
    if (text !== undefined) return [{ source, config: (await yaml()).parseConfig(text, source) }];
    throw new PaddockError(
      "invalid_argument",
      `${source}: that variable is not set`,
      "Export it, with YAML as its value.",
    );
  }
  if (flags.noConfig) return [];

  const user = join(locations.config, "config.yaml");
  warnIfMisnamed(user, warnings);
  const layers: Layer[] = exists(user) ? [{ source: user, config: (await yaml()).readConfigFile(user) }] : [];
  return [...layers, ...(await projectLayers(options, warnings))];
}

export async function loadConfig(options: LoadOptions): Promise<Loaded> {
  const { flags, use, cwd, locations } = options;
  const warnings: string[] = [];
  const files = await fileLayers(options, warnings);
  const layers = [...files];
  for (const assignment of flags.overrides)
    layers.push({ source: `-c ${assignment}`, config: (await yaml()).parseOverride(assignment) });
  if (flags.writableRoots.length > 0) {
    const config = { sandbox: { filesystem: { read_write: flags.writableRoots } } };
    layers.push({ source: "--writable-root", config, adds: ["sandbox.filesystem.read_write"] });
  }
  const values = mergeLayers(layers);
  const disk = new DiskSnapshot();
  const configFiles = files
    .map(({ source }) => source)
    .filter((source) => !source.startsWith("--"))
    .map((path) => disk.realPath(path));
  const settings = toSettings(values, use, { cwd, home: locations.home }, disk);
  settings.configFiles = configFiles.filter((path) => disk.stats(path)?.isFile());
  for (const { base } of settings.masks.filter(({ parts }) => parts.length === 0)) {
    if (disk.entry(base).kind === "directory")
      warnings.push(
        `${base} is a folder, and \`mask\` takes only files. To mask all that it holds, add /** to the entry.`,
      );
  }
  if (settings.network.enabled && settings.network.deny.length > 0)
    warnings.push("With `network: enabled` there is no proxy, so the denied hosts are not blocked.");
  return { settings, values, warnings };
}
