import { createRequire } from "node:module";
import { listProcesses, statusField } from "../../../os/linux.ts";
import { native } from "../../../os/native.ts";

const PR_SET_CHILD_SUBREAPER = 36;
const prctl = native("int prctl(int, ...)");

/** Makes this process the parent of every orphan below it, so that no daemon gets away. Only Linux can. */
export function adoptOrphans(): void {
  if (process.platform === "linux") prctl(PR_SET_CHILD_SUBREAPER, "long", 1, "long", 0, "long", 0, "long", 0);
}

export interface ProcessRow {
  pid: number;
  parent: number;
  group?: number;
}

function processTable(): ProcessRow[] {
  if (process.platform === "linux")
    return listProcesses("/proc").map((pid) => ({ pid, parent: Number(statusField(`/proc/${pid}`, "PPid")[0]) }));
  const { spawnSync } = createRequire(import.meta.url)("node:child_process") as typeof import("node:child_process");
  const listing = spawnSync("/bin/ps", ["-axo", "pid=,ppid=,pgid="], { encoding: "utf8" });
  const rows = Array.from(listing.stdout.matchAll(/(\d+) +(\d+) +(\d+)/g), (match) => match.slice(1).map(Number));
  return rows.flatMap(([pid = 0, parent = 0, group]) => (pid === listing.pid ? [] : [{ pid, parent, group }]));
}

/** The processes below this one, and those of the program's process group with all below them. */
export function descendants(program: number): number[] {
  const table = processTable();
  const found = new Set([process.pid, ...table.filter(({ group }) => group === program).map(({ pid }) => pid)]);
  for (const ancestor of found) for (const { pid, parent } of table) if (parent === ancestor) found.add(pid);
  return [...found].slice(1);
}
