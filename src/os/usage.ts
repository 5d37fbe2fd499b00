// What processes take of the machine, and how the kernel shares it among them.
import { readFileSync, writeFileSync } from "node:fs";
import { unless } from "../base/errors.ts";
import { KIB } from "../base/limits.ts";
import { readProcessFile } from "./linux.ts";
import { native } from "./native.ts";

const getAffinity = native("int sched_getaffinity(int, size_t, void *)");
const setAffinity = native("int sched_setaffinity(int, size_t, void *)");

const MAX_CPUS = 8192;
const OOM_SCORE = "/proc/self/oom_score_adj";
const FIRST_TO_KILL = "1000";

/** Linux only. Its own part of the memory that cannot be dropped, with each shared page divided among its users. */
export function proportionalMemory(pid: number): number | undefined {
  const rollup = readProcessFile(`/proc/${pid}`, "smaps_rollup") ?? "";
  const sizes = Array.from(rollup.matchAll(/^Pss_(?:Anon|Shmem): +(\d+) kB/gm), (match) => Number(match[1]) * KIB);
  return sizes.length > 0 ? sizes.reduce((sum, size) => sum + size) : undefined;
}

/** Linux only. The CPUs on which a process's main thread, and so its new children, may run. */
export function cpusOf(pid: number): number[] {
  const mask = new Uint8Array(MAX_CPUS / 8);
  getAffinity(pid, mask.length, mask);
  const all = Array.from({ length: MAX_CPUS }, (_, cpu) => cpu);
  return all.filter((cpu) => (mask[cpu >> 3] ?? 0) & (1 << (cpu % 8)));
}

export function setCpus(pid: number, cpus: readonly number[]): void {
  const mask = new Uint8Array(MAX_CPUS / 8);
  for (const cpu of cpus) mask[cpu >> 3] = (mask[cpu >> 3] ?? 0) | (1 << (cpu % 8));
  unless(["ESRCH"], () => setAffinity(pid, mask.length, mask));
}

/** The child that `spawn` starts, and all below it, are what Linux kills first when the machine's memory runs out. */
export function asFirstToKill<Child>(spawn: () => Child): Child {
  // Other systems have no such file, and inside another sandbox it may be read-only.
  const attempt = <Result>(call: () => Result): Result | undefined =>
    unless(["ENOENT", "EACCES", "EROFS", "EPERM"], call);
  const own = attempt(() => readFileSync(OOM_SCORE, "utf8"));
  if (own === undefined) return spawn();
  // A child inherits the score, and setting it afterwards would race with that child's own forks.
  attempt(() => writeFileSync(OOM_SCORE, FIRST_TO_KILL));
  try {
    return spawn();
  } finally {
    attempt(() => writeFileSync(OOM_SCORE, own));
  }
}
