// Landlock's system calls and constants, from linux/landlock.h.
import { unless } from "../../../base/errors.ts";
import { syscall } from "../../../os/native.ts";

export const [CREATE_RULESET, ADD_RULE, RESTRICT_SELF] = [444, 445, 446];
const QUERY_VERSION = 1;

/** Before this, any file could be truncated. Linux 6.2. */
export const TRUNCATE_ABI = 3;
/** Linux 6.7. */
export const NETWORK_ABI = 4;
/** Linux 6.12. */
export const SCOPES_ABI = 6;

/** 0 where the kernel has no Landlock, or it is switched off. */
export function landlockAbi(): number {
  const query = (): number => syscall(CREATE_RULESET, "long", 0, "long", 0, "long", QUERY_VERSION);
  return unless(["ENOSYS", "ENOTSUP", "EOPNOTSUPP", "EPERM"], query) ?? 0;
}

export type LandlockAccess = "list" | "read" | "write" | "device";

/** What the launcher asks of Landlock. A part that is left out stays unrestricted. */
export interface LandlockPlan {
  paths?: { path: string; access: LandlockAccess }[];
  /** The TCP ports that may be connected to. None may be bound. */
  ports?: readonly number[];
  scopes: readonly ("abstract_sockets" | "signals")[];
}
