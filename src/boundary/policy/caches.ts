// Caches and package stores. The sandbox may write them, but only in a private copy, so it cannot poison the host's.
import { isAbsolute, join, resolve } from "node:path";
import type { Variables } from "./environment.ts";
import { expandLocation } from "./secrets.ts";

export interface Cache {
  name: string;
  path: string;
  /** The variables that move it elsewhere. */
  variables: string[];
  /** Programs depend on this very path, so it is made when missing and never moved. */
  fixed: boolean;
  /** Settings that live in it, and follow it when it moves. */
  settings: string[];
}

interface Known {
  name: string;
  usual: string;
  variables: string[];
  settings?: string[];
  /** The part that is a cache, where the rest may hold the person's own work. */
  part?: string;
}

const KNOWN: Known[] = [
  // pip, uv, Go's build cache, Yarn 1, Deno, Poetry and most others live in here.
  { name: "cache", usual: "$CACHE", variables: ["XDG_CACHE_HOME"] },
  { name: "npm", usual: "~/.npm", variables: ["npm_config_cache", "NPM_CONFIG_CACHE"] },
  { name: "yarn", usual: "~/.yarn/berry", variables: ["YARN_GLOBAL_FOLDER"] },
  { name: "bun", usual: "~/.bun/install/cache", variables: ["BUN_INSTALL_CACHE_DIR"] },
  { name: "pip", usual: "$CACHE/pip", variables: ["PIP_CACHE_DIR"] },
  { name: "uv", usual: "$CACHE/uv", variables: ["UV_CACHE_DIR"] },
  { name: "cargo", usual: "~/.cargo", variables: ["CARGO_HOME"], settings: ["config.toml", "config", "bin"] },
  { name: "go-path", usual: "~/go", variables: ["GOPATH"], part: "pkg" },
  { name: "go-build", usual: "$CACHE/go-build", variables: ["GOCACHE"] },
  { name: "gradle", usual: "~/.gradle", variables: ["GRADLE_USER_HOME"], settings: ["gradle.properties", "init.d"] },
  { name: "maven", usual: "~/.m2/repository", variables: [] },
  { name: "ccache", usual: "$CACHE/ccache", variables: ["CCACHE_DIR"] },
];

// pnpm makes a store inside the project unless told where its own is. npm warns about the older variable, so it is
// set only where pnpm is in use.
const PNPM: Known = {
  name: "pnpm",
  usual: "$DATA/pnpm/store",
  variables: ["npm_config_store_dir", "pnpm_config_store_dir"],
};

export function knownCaches(home: string, inherited: Variables, usesPnpm: boolean): Cache[] {
  const pnpm = inherited.PNPM_HOME ? { ...PNPM, usual: "$PNPM_HOME/store" } : PNPM;
  return [...KNOWN, ...(usesPnpm ? [pnpm] : [])].map(({ name, usual, variables, settings = [], part = "" }) => {
    const moved = variables.map((variable) => inherited[variable]).find((value) => value && isAbsolute(value));
    const path = moved ?? expandLocation(usual, home, inherited)[0] ?? join(home, name);
    return { name, path: resolve(path, part), variables, settings, fixed: name === "cache" || name === "pnpm" };
  });
}
