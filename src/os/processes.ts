// Who descends from whom, and a mark on a process that all its descendants inherit.
import { createRequire } from "node:module";
import { unless } from "../base/errors.ts";
import { KIB } from "../base/limits.ts";
import { processGroups } from "./darwin.ts";
import { listProcesses, readProcessFile } from "./linux.ts";
import { native } from "./native.ts";

const getpagesize = native("int getpagesize()");
const getrlimit = native("int getrlimit(int, void *)");
const setrlimit = native("int setrlimit(int, void *)");

// Linux has not enforced this limit since 2.4, and it survives fork, exec and setsid.
const RLIMIT_LOCKS = 10;
/** In /proc/PID/stat, counted from the state. */
const RESIDENT_PAGES_FIELD = 21;
const FIRST_TAG = 1_000_000_000;

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  residentBytes: number;
}

function linuxProcessTable(): ProcessRow[] {
  const pageBytes = getpagesize();
  return listProcesses("/proc").flatMap((pid) => {
    const stat = readProcessFile(`/proc/${pid}`, "stat");
    if (!stat) return [];
    // The program's name comes first, and may hold anything.
    const fields = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
    const [, parent = 0, group = 0] = fields;
    return [{ pid, parent, group, residentBytes: (fields[RESIDENT_PAGES_FIELD] ?? 0) * pageBytes }];
  });
}

export function processTable(): ProcessRow[] {
  if (process.platform === "linux") return linuxProcessTable();
  const { spawnSync } = createRequire(import.meta.url)("node:child_process") as typeof import("node:child_process");
  const listing = spawnSync("/bin/ps", ["-axo", "pid=,ppid=,pgid=,rss=,state="], { encoding: "utf8" });
  // ps cannot start when a job has used up all processes, which is when the list matters most.
  if (listing.status !== 0)
    return processGroups().map(({ pid, group }) => ({ pid, parent: 0, group, residentBytes: 0 }));
  // A zombie has ended, however slow its new parent is to collect it.
  const rows = Array.from(listing.stdout.matchAll(/(\d+) +(\d+) +(\d+) +(\d+) +[^Z\s]/g), (match) =>
    match.slice(1).map(Number),
  );
  return rows.flatMap(([pid = 0, parent = 0, group = 0, kibibytes = 0]) =>
    pid === listing.pid ? [] : [{ pid, parent, group, residentBytes: kibibytes * KIB }],
  );
}

/** These processes, and all below them. */
export function withDescendants(pids: readonly number[], table: readonly ProcessRow[]): number[] {
  const children = new Map<number, number[]>();
  for (const { pid, parent } of table) {
    if (!children.get(parent)?.push(pid)) children.set(parent, [pid]);
  }
  const found = new Set(pids);
  for (const pid of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}

/** A negative number names a process group. Returns whether there was anyone to signal. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  return unless(["ESRCH", "EPERM"], () => process.kill(pid, signal)) ?? false;
}

/** Linux only. The processes that this one starts from now on carry `tag`, unless they change that limit. */
export function setTag(tag: number): void {
  const softAndHard = new BigUint64Array(2);
  getrlimit(RLIMIT_LOCKS, softAndHard);
  softAndHard[0] = BigInt(FIRST_TAG + tag);
  // Under a low hard limit there are no tags, and what a command leaves behind is listed on its own.
  unless(["EINVAL"], () => setrlimit(RLIMIT_LOCKS, softAndHard));
}

export function tagOf(pid: number): number | undefined {
  const soft = /^Max file locks +(\d+)/m.exec(readProcessFile(`/proc/${pid}`, "limits") ?? "")?.[1];
  return soft === undefined ? undefined : Number(soft) - FIRST_TAG;
}
