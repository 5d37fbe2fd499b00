import { byteSize } from "../base/text.ts";
import type { LimitsInForce } from "../boundary/launch/limits/index.ts";

/** For the person. */
export function describeLimits(limits: LimitsInForce | undefined): string {
  if (!limits) return "none; sandbox.limits sets them";
  const { memory, processes, cpus, enforced_by, notes = [] } = limits;
  const set = [memory && `memory ${byteSize(memory)}`, processes && `processes ${processes}`, cpus && `cpus ${cpus}`];
  return [`${set.filter(Boolean).join(", ")}, enforced by a ${enforced_by}.`, ...notes].join(" ");
}
