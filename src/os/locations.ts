import { accessSync, constants, existsSync, lstatSync, mkdirSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";
import { messageOf, PaddockError } from "../base/errors.ts";

/** Where Paddock keeps its files. */
export interface Locations {
  home: string;
  config: string;
  state: string;
  /** The sessions' sockets. */
  readonly runtime: string;
  /** That folder or one above it, which holds nothing but Paddock's own. */
  runtimeRoot: string;
  /** Holds the private temporary folders. Its path is short, since sockets are made below it. */
  temporary: string;
  /** The usual places, which another Paddock of this user may be using. */
  usual: { config: string; state: string };
}

export function shortHash(text: string): string {
  // `paddock sandbox` needs no hash, and starts sooner without this module.
  const { createHash } = process.getBuiltinModule("node:crypto");
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/**
 * Landlock cannot open /tmp to new names while it hides a folder there, so the Docker image provides one in /run. No
 * variable chooses it, since each Paddock of a user must hide the folder that the others use.
 */
function temporaryFolder(home: string): string {
  if (process.platform === "win32") return join(home, "AppData/Local/Temp/paddock");
  const name = `paddock-${process.getuid?.()}`;
  try {
    accessSync(`/run/${name}`, constants.W_OK);
    return `/run/${name}`;
  } catch {
    return `/tmp/${name}`;
  }
}

export function findLocations(variables: NodeJS.ProcessEnv = process.env): Locations {
  const home = resolve(variables.HOME || homedir());
  const xdg = (variable: string, usual: string): string => {
    const value = variables[variable];
    return join(value && isAbsolute(value) ? value : join(home, usual), "paddock");
  };
  const usual = { config: xdg("XDG_CONFIG_HOME", ".config"), state: xdg("XDG_STATE_HOME", ".local/state") };
  const temporary = temporaryFolder(home);
  if (variables.PADDOCK_HOME) {
    const config = resolve(variables.PADDOCK_HOME);
    const runtime = join(config, "run");
    return { home, config, state: join(config, "state"), runtime, runtimeRoot: runtime, temporary, usual };
  }
  return {
    home,
    ...usual,
    // HOME alone decides, since clients strip the rest of a front's environment.
    get runtime() {
      return join(temporary, `run-${shortHash(home)}`);
    },
    runtimeRoot: temporary,
    temporary,
    usual,
  };
}

/** Makes a folder that only this user can enter, and refuses one that somebody else prepared. Returns its real path. */
export function ensurePrivateFolder(path: string): string {
  const refuse = (cause: string): PaddockError =>
    new PaddockError(
      "sandbox_setup_failed",
      `Paddock cannot use ${path}: ${cause}.`,
      "It must be a folder of yours with mode 700. Fix or remove it.",
    );
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw refuse(messageOf(error));
  }
  // There a folder inherits the access list of the person's profile.
  if (process.platform === "win32") return realpathSync.native(path);
  const stats = lstatSync(path);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.()) throw refuse("it is not a folder of this user");
  if (stats.mode & 0o077) throw refuse("other users have access to it");
  return realpathSync(path);
}

export function ensureRuntimeFolder({ runtime, temporary }: Locations): string {
  if (dirname(runtime) === temporary) ensurePrivateFolder(temporary);
  return ensurePrivateFolder(runtime);
}

/** The build puts every entry point and chunk into one folder. */
export function entryPoint(name: string): string {
  return join(import.meta.dirname, `${name}.js`);
}

export function packageFolder(): string {
  return dirname(dirname(entryPoint("paddock")));
}

/** The file worker's packages lie anywhere below the outermost node_modules. */
export function installFolder(): string {
  const folder = packageFolder();
  const modules = folder.indexOf(`${sep}node_modules${sep}`);
  return modules === -1 ? folder : join(folder.slice(0, modules), "node_modules");
}

/** It is found by its folder, since resolving the package's name loads Node's whole resolver for modules. */
export function koffiFolder(): string {
  const folders = createRequire(import.meta.filename).resolve.paths("koffi") ?? [];
  const found = folders.map((folder) => join(folder, "koffi")).find((folder) => existsSync(folder));
  if (found === undefined) throw new Error("The package koffi is not installed beside Paddock.");
  return found;
}
