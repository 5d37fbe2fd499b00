// A policy becomes Landlock rules, by a pure function.
//
// Landlock only allows, and a right on a folder holds for all below it. So a folder that holds something hidden gets
// no right of its own but to be listed, and each of its other entries gets the folder's right instead.
import { join } from "node:path";
import type { LandlockPlan } from "../../../os/landlock.ts";
import { ancestorsOf, isWithin } from "../../../os/paths.ts";
import type { Disk } from "../../policy/disk.ts";
import { hides, type RuleSet } from "../../policy/rules.ts";

type Paths = NonNullable<LandlockPlan["paths"]>;

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);

export function planPaths(rules: RuleSet, disk: Pick<Disk, "list" | "entry">, sharesMemory: boolean): Paths {
  const all = rules.sorted();
  // The person's other terminals are in /dev.
  const hidden = new Set([...all.filter(hides).map(({ path }) => path), "/dev"]);
  const divided = new Set([...hidden].flatMap(ancestorsOf));
  const paths: Paths = [];

  function allow(path: string, access: "read" | "write"): void {
    if (hidden.has(path)) return;
    if (!divided.has(path)) return void paths.push({ path, access });
    paths.push({ path, access: "list" });
    for (const name of disk.list(path)) if (!rules.at(join(path, name))) allow(join(path, name), access);
  }

  for (const { path, access } of all.filter((rule) => !hides(rule) && rule.kind !== "absent")) {
    if (access === "read_write" && isWithin(path, "/dev")) paths.push({ path, access: "device" });
    else allow(path, access === "read_write" ? "write" : "read");
  }
  paths.push(...DEVICES.map((path) => ({ path, access: "device" as const })));
  return sharesMemory ? [...paths, { path: "/dev/shm", access: "write" }] : paths;
}
