// A policy becomes Landlock rules, by a pure function.
//
// Landlock only allows, and a right on a folder holds for all below it. So a folder that holds something hidden gets
// no right of its own but to be listed, and each of its other entries gets the folder's right instead.
import { dirname, join } from "node:path";
import type { LandlockPath } from "../../../os/landlock.ts";
import { isWithin } from "../../../os/paths.ts";
import type { Disk } from "../../../os/disk-view.ts";
import { hides, type RuleSet } from "../../policy/rules.ts";

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);

/** The person's other terminals are in /dev. */
export function hiddenPaths(rules: RuleSet): Set<string> {
  return new Set([
    ...rules
      .sorted()
      .filter(hides)
      .map(({ path }) => path),
    "/dev",
  ]);
}

/** The folders whose entries are allowed one by one. */
export function dividedFolders(hidden: ReadonlySet<string>): Set<string> {
  const divided = new Set<string>();
  for (const path of hidden) {
    for (let folder = dirname(path); !divided.has(folder); folder = dirname(folder)) divided.add(folder);
  }
  return divided;
}

export function planPaths(rules: RuleSet, disk: Pick<Disk, "list">, sharesMemory: boolean): LandlockPath[] {
  const hidden = hiddenPaths(rules);
  const divided = dividedFolders(hidden);
  const paths: LandlockPath[] = [];

  function allow(path: string, access: "read" | "write"): void {
    if (hidden.has(path)) return;
    if (!divided.has(path)) return void paths.push({ path, access });
    paths.push({ path, access: "list" });
    for (const name of disk.list(path)) if (!rules.at(join(path, name))) allow(join(path, name), access);
  }

  for (const { path, access } of rules.sorted().filter((rule) => !hides(rule) && rule.kind !== "absent")) {
    if (access === "read_write" && isWithin(path, "/dev")) paths.push({ path, access: "device" });
    else allow(path, access === "read_write" ? "write" : "read");
  }
  paths.push(...DEVICES.map((path) => ({ path, access: "device" as const })));
  return sharesMemory ? [...paths, { path: "/dev/shm", access: "write" }] : paths;
}
