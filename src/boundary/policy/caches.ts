// Caches and package stores. The sandbox may write them, but only in a private copy, so it cannot poison the host's.
//
// A copy is mounted where the person keeps the cache. Only where that cannot be done is the program sent elsewhere.
import { delimiter, isAbsolute, join, resolve } from "node:path";
import type { Variables } from "./environment.ts";
import { expandLocation } from "./secrets.ts";

/** A line in a program's own settings that says where its cache is. */
interface PlaceSetting {
  /** Its first group is the place. */
  line: RegExp;
  files: string[];
  projectFiles?: string[];
}

export interface Cache {
  name: string;
  path: string;
  /** The variables that move it elsewhere. */
  variables: string[];
  /** The variables that must name it even where it stays. */
  inPlaceVariables: string[];
  /** Programs depend on this very path, so with no overlays an empty folder is mounted there. */
  fixed: boolean;
  /** It is made when missing. */
  made: boolean;
  /** It is also made at any of these signs that its program is in use: `program`, `./file` or `$VARIABLE`. */
  signs: string[];
  /** Settings that live in it, and follow it when it moves. */
  settings: string[];
  placeSetting?: PlaceSetting;
}

interface Known extends Partial<Omit<Cache, "name" | "path">> {
  name: string;
  /** Without one, it lies in another cache unless the person has moved it. */
  usual?: string;
  /** The part that is a cache, where the rest may hold the person's own work. */
  part?: string;
}

export type ReadSettings = (path: string) => string | undefined;

function setting(key: string, files: string[], projectFiles?: string[]): PlaceSetting {
  return { line: new RegExp(`^[ \\t]*(?:${key})[ \\t]*[=:][ \\t]*["']?([^"'\\r\\n#;]+)`, "m"), files, projectFiles };
}

const NPMRC = ["$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.npmrc"];
const GO_ENV = ["$GOENV", "$CONFIG/go/env"];
const CONDA_SIGNS = ["$CONDA_EXE", "$MAMBA_EXE", "$MAMBA_ROOT_PREFIX", "./environment.yml", "conda", "micromamba"];

// prettier-ignore
const KNOWN: Known[] = [
  // pip, uv, Go's build cache, Yarn 1, Deno, Poetry and most others live in here.
  { name: "cache", usual: "$CACHE", variables: ["XDG_CACHE_HOME"], fixed: true, made: true },
  { name: "npm", usual: "~/.npm", variables: ["npm_config_cache", "NPM_CONFIG_CACHE"], placeSetting: setting("cache", NPMRC, [".npmrc"]) },
  // Yarn 1 warns when it cannot write this folder.
  { name: "yarn-home", usual: "~/.yarn", signs: ["./yarn.lock", "yarn"] },
  { name: "yarn", usual: "~/.yarn/berry", variables: ["YARN_GLOBAL_FOLDER"], placeSetting: setting("globalFolder", ["~/.yarnrc.yml"], [".yarnrc.yml"]) },
  { name: "bun", usual: "~/.bun/install/cache", variables: ["BUN_INSTALL_CACHE_DIR"] },
  { name: "pip", usual: "$CACHE/pip", variables: ["PIP_CACHE_DIR"], placeSetting: setting("cache-dir", ["$PIP_CONFIG_FILE", "$CONFIG/pip/pip.conf", "~/.pip/pip.conf"]) },
  { name: "uv", usual: "$CACHE/uv", variables: ["UV_CACHE_DIR"], placeSetting: setting("cache-dir", ["$UV_CONFIG_FILE", "$CONFIG/uv/uv.toml"], ["uv.toml"]) },
  // uvx takes a lock in here.
  { name: "uv-tools", usual: "$DATA/uv/tools", variables: ["UV_TOOL_DIR"], fixed: false },
  { name: "conda", usual: "~/.conda", signs: CONDA_SIGNS },
  { name: "mamba", usual: "~/.mamba", signs: CONDA_SIGNS },
  // What the agent allows in here holds only in the sandbox.
  { name: "direnv", usual: "$DATA/direnv", signs: ["./.envrc"] },
  { name: "cargo", usual: "~/.cargo", variables: ["CARGO_HOME"], fixed: false, settings: ["config.toml", "config", "bin"] },
  { name: "go-path", usual: "~/go", variables: ["GOPATH"], part: "pkg", placeSetting: setting("GOPATH", GO_ENV) },
  { name: "go-modules", variables: ["GOMODCACHE"], placeSetting: setting("GOMODCACHE", GO_ENV) },
  { name: "go-build", usual: "$CACHE/go-build", variables: ["GOCACHE"], placeSetting: setting("GOCACHE", GO_ENV) },
  { name: "gradle", usual: "~/.gradle", variables: ["GRADLE_USER_HOME"], fixed: false, settings: ["gradle.properties", "init.d", "init.gradle"] },
  { name: "maven", usual: "~/.m2/repository", fixed: true, placeSetting: { line: /<localRepository>([^<]+)/, files: ["~/.m2/settings.xml"] } },
  { name: "maven-wrapper", usual: "~/.m2/wrapper", fixed: true, signs: ["./mvnw"] },
  { name: "ccache", usual: "$CACHE/ccache", variables: ["CCACHE_DIR"], placeSetting: setting("cache_dir", ["$CONFIG/ccache/ccache.conf"]) },
  { name: "ccache-home", usual: "~/.ccache" },
  ...["DENO_DIR", "POETRY_CACHE_DIR", "YARN_CACHE_FOLDER", "COREPACK_HOME", "PIXI_CACHE_DIR", "PRE_COMMIT_HOME", "SCCACHE_DIR"].map(
    (variable) => ({ name: variable.toLowerCase(), variables: [variable] }),
  ),
];

/** From version 11, pnpm makes a store inside the project unless told where its own is. */
function pnpm({ PNPM_HOME }: Variables): Known {
  return {
    name: "pnpm",
    usual: PNPM_HOME ? "$PNPM_HOME/store" : "$DATA/pnpm/store",
    variables: ["pnpm_config_store_dir", "npm_config_store_dir"],
    inPlaceVariables: ["pnpm_config_store_dir"],
    fixed: true,
    signs: ["./pnpm-lock.yaml", "pnpm"],
    placeSetting: setting(
      "store-dir|storeDir",
      ["$CONFIG/pnpm/config.yaml", "$CONFIG/pnpm/rc", ...NPMRC],
      ["pnpm-workspace.yaml", ".npmrc"],
    ),
  };
}

function placeIn(files: string[], line: RegExp, read: ReadSettings): string | undefined {
  // Maven's sample settings name a repository in a comment.
  const texts = files.map((file) => read(file)?.replace(/<!--[^]*?(-->|$)/g, "") ?? "");
  return texts.map((text) => line.exec(text.replace(/^\uFEFF/, ""))?.[1]?.trim()).find(Boolean);
}

/** Where the person has put it, by a variable or in the program's settings. */
function chosenPlace(known: Known, home: string, inherited: Variables, read: ReadSettings): string | undefined {
  const { variables = [], placeSetting } = known;
  const byVariable = variables.map((variable) => inherited[variable]).find(Boolean);
  const files = placeSetting?.files.flatMap((file) => expandLocation(file, home, inherited)) ?? [];
  const place = byVariable ?? (placeSetting && placeIn(files, placeSetting.line, read));
  // Of a GOPATH with several folders, the first holds the cache.
  return place?.split(delimiter)[0]?.replace(/^(~|\$\{?HOME\}?|\$\{(user\.home|env\.HOME)\})(?=\/)/, () => home);
}

export function knownCaches(home: string, inherited: Variables, read: ReadSettings): Cache[] {
  return [...KNOWN, pnpm(inherited)].flatMap((known): Cache[] => {
    const { usual, part = "", ...given } = known;
    const chosen = chosenPlace(known, home, inherited, read);
    const isChosen = chosen !== undefined && isAbsolute(chosen);
    // A relative place lies in the project. XDG_CACHE_HOME is the exception: programs ignore a relative one.
    if (chosen && !isChosen && !known.made) return [];
    const path = isChosen ? chosen : usual && expandLocation(usual, home, inherited)[0];
    if (!path) return [];

    const defaults = { variables: [], inPlaceVariables: [], signs: [], settings: [], fixed: isChosen, made: isChosen };
    const cache: Cache = { ...defaults, ...given, path: resolve(path, part) };
    // npm warns about the variable of older pnpm, whose store also follows PNPM_HOME.
    if (known.name === "pnpm" && !isChosen) cache.variables = ["pnpm_config_store_dir", "PNPM_HOME"];
    return [cache];
  });
}

/** Whether the project names a place of its own, which a variable would override. It never decides a mount. */
export function isSetInProject({ placeSetting }: Cache, workspace: string, read: ReadSettings): boolean {
  if (!placeSetting?.projectFiles) return false;
  const files = placeSetting.projectFiles.map((name) => join(workspace, name));
  return placeIn(files, placeSetting.line, read) !== undefined;
}
