// Node and the checkout's native packages, for Linux on another processor.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cached, CHECKOUT, run } from "./host.mjs";

const QUIET = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
const npm = (cpu, folder, args) =>
  run("npm", [...args, "--os=linux", `--cpu=${cpu}`, "--libc=glibc", `--prefix=${folder}`, ...QUIET]);

/** The path of a binary of this Node's version. */
export async function foreignNode(cpu) {
  const name = `node-linux-${cpu}`;
  // Npm holds a package that is asked for by name against this machine's processor, whatever --cpu says.
  const folder = await cached(name, process.version, (result) =>
    npm(cpu, result, ["install", "--force", `${name}@${process.versions.node}`]),
  );
  return join(folder, "node_modules", name, "bin/node");
}

/** The path of a node_modules folder that matches the lock file. */
export async function foreignModules(cpu) {
  const lock = readFileSync(join(CHECKOUT, "package-lock.json"), "utf8");
  const folder = await cached(`modules-${cpu}`, lock, (result) => {
    for (const file of ["package.json", "package-lock.json"]) copyFileSync(join(CHECKOUT, file), join(result, file));
    npm(cpu, result, ["ci", "--include=dev"]);
  });
  return join(folder, "node_modules");
}
