// What every bed needs from the machine that it is built on: programs, and a cache of built pieces.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const CACHE = resolve(process.env.PADDOCK_BEDS_CACHE ?? join(homedir(), ".cache/paddock-beds"));

/** Runs a program with its output on stderr, since stdout belongs to the checks. Throws if it fails. */
export function run(program, args, options = {}) {
  execFileSync(program, args, { stdio: ["ignore", 2, 2], ...options });
}

export function output(program, args, options = {}) {
  return execFileSync(program, args, { encoding: "utf8", ...options }).trim();
}

export function installPackages(packages) {
  const isInstalled = (name) =>
    spawnSync("dpkg-query", ["--show", "--showformat=${db:Status-Status}", name]).stdout?.toString() === "installed";
  const missing = packages.filter((name) => !isInstalled(name));
  if (missing.length === 0) return;
  run("apt-get", ["update", "-qq"]);
  run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...missing], {
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  });
}

export function installFromConda(prefix, packages) {
  if (spawnSync("micromamba", ["--version"]).status !== 0)
    throw new Error(`This bed takes ${packages.join(", ")} from conda-forge. Install micromamba, and put it on PATH.`);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  run("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...packages]);
}

/** Gives `use` an empty folder on the cache's file system, so that files can be linked or moved between the two. */
export async function withScratch(use) {
  mkdirSync(CACHE, { recursive: true });
  const folder = mkdtempSync(join(CACHE, "scratch-"));
  try {
    return await use(folder);
  } finally {
    // A bootstrap that failed may have left the machine's /dev mounted in here.
    run("rm", ["-rf", "--one-file-system", folder]);
  }
}

/** The folder that `build` fills. It is built again only when `recipe`, which is any JSON value, changes. */
export async function cached(name, recipe, build) {
  const hash = createHash("sha256").update(JSON.stringify(recipe)).digest("hex").slice(0, 12);
  const folder = join(CACHE, `${name}-${hash}`);
  if (existsSync(folder)) return folder;
  console.error(`Building ${folder}`);
  await withScratch(async (scratch) => {
    const result = join(scratch, "result");
    mkdirSync(result);
    await build(result, scratch);
    // Another run may have built the same piece meanwhile.
    if (!existsSync(folder)) renameSync(result, folder);
  });
  return folder;
}
