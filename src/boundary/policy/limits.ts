// How much all of a sandbox's commands may take together.
import { MIB } from "../../base/limits.ts";
import { byteSize } from "../../base/text.ts";

export interface Limits {
  /** In bytes. */
  memory?: number;
  processes?: number;
  cpus?: number;
}

/** Below this hardly a shell runs, and a bare `4` was surely not meant as bytes. */
export const MIN_MEMORY = 16 * MIB;

/** A number of bytes, or one with K, M, G or T, each 1024 times the last. */
export function parseSize(size: string | number): number | undefined {
  const [, digits, unit = ""] = /^(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?$/i.exec(String(size).trim()) ?? [];
  const bytes = Math.round(Number(digits) * 1024 ** (unit ? "KMGT".indexOf(unit.toUpperCase()) + 1 : 0));
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

export function hasLimits({ memory, processes, cpus }: Limits): boolean {
  return (memory ?? processes ?? cpus) !== undefined;
}

/** Why a job was stopped. */
export function limitReason(limit: "memory" | "processes", limits: Limits): string {
  const amount = limit === "memory" ? byteSize(limits.memory ?? 0) : limits.processes;
  return `the sandbox reached sandbox.limits.${limit} (${amount}), and this job took the most`;
}
