import { addressOf, native, syscall } from "../../../os/native.ts";

const prctl = native("int prctl(int, ...)");
const capset = native("int capset(void *, void *)");

const PR_SET_NO_NEW_PRIVS = 38;
const CAPABILITY_VERSION_3 = 0x20080522;
const SYS_SECCOMP = process.arch === "arm64" ? 277 : 317;
const [SET_MODE_FILTER, NEW_LISTENER] = [1, 8];

/** Root keeps its files, but none of its powers: with no_new_privs, an exec gives none back. */
export function dropPrivileges(): void {
  prctl(PR_SET_NO_NEW_PRIVS, "long", 1, "long", 0, "long", 0, "long", 0);
  capset(Uint32Array.of(CAPABILITY_VERSION_3, 0), new Uint32Array(6));
}

/** With `listen`, returns the descriptor on which the filter's notifications arrive. */
export function installFilter(filter: Buffer, listen: boolean): number {
  const program = BigUint64Array.of(BigInt(filter.length / 8), addressOf(filter));
  return syscall(SYS_SECCOMP, "long", SET_MODE_FILTER, "long", listen ? NEW_LISTENER : 0, "void *", program);
}
