// What only macOS has, with the constants of Apple's headers.
import { unless } from "../base/errors.ts";
import { KIB, MIB } from "../base/limits.ts";
import { native } from "./native.ts";

const confstr = native("size_t confstr(int, void *, size_t)");
const listAllPids = native("int proc_listallpids(void *, int)");
const getsid = native("int getsid(int)");
const getpgid = native("int getpgid(int)");
const sandboxCheck = native("int sandbox_check(int, const char *, int, ...)");
const sysctl = native("int sysctl(int *, unsigned int, void *, void *, void *, size_t)");
const shmOpen = native("int shm_open(const char *, int, ...)");
const shmUnlink = native("int shm_unlink(const char *)");

const USER_FOLDERS = { temporary: 65537, cache: 65538 };
const MAX_PIDS = 100_000;
const SANDBOX_FILTER_GLOBAL_NAME = 2;
const SANDBOX_CHECK_NO_REPORT = 0x40000000;
const [CTL_KERN, KERN_PROCARGS2] = [1, 49];
const [O_RDONLY, O_RDWR, O_CREAT, O_EXCL] = [0, 0x2, 0x200, 0x800];

/** A folder that the system keeps for this user. Apple's programs ask for it, and ignore TMPDIR. */
export function userFolder(kind: keyof typeof USER_FOLDERS): string {
  const path = Buffer.alloc(4 * KIB);
  const length = confstr(USER_FOLDERS[kind], path, path.length);
  if (length === 0 || length > path.length) throw new Error(`macOS names no ${kind} folder for this user.`);
  return path.toString("utf8", 0, length - 1);
}

/** Every process that can be seen. It needs no `ps`, which a sandbox cannot run, and knows no parents. */
export function processGroups(): { pid: number; group: number; session: number }[] {
  const pids = new Int32Array(MAX_PIDS);
  const count = listAllPids(pids, pids.byteLength);
  // To getsid, the kernel's number 0 would mean this process.
  return [...pids.subarray(0, count)]
    .filter((pid) => pid > 0)
    .flatMap((pid) => unless(["ESRCH", "EPERM"], () => ({ pid, group: getpgid(pid), session: getsid(pid) })) ?? []);
}

/** The process groups in a session, its leader's among them. */
export function groupsInSession(leader: number): number[] {
  const members = processGroups().filter(({ session }) => session === leader);
  return [...new Set([leader, ...members.map(({ group }) => group)])];
}

/** Whether a process's sandbox lets it look up a Mach service. This asks the kernel, and contacts no service. */
export function mayLookUp(pid: number, service: string): boolean | undefined {
  const filter = SANDBOX_FILTER_GLOBAL_NAME | SANDBOX_CHECK_NO_REPORT;
  return unless(["ESRCH", "EPERM", "EINVAL"], () => sandboxCheck(pid, "mach-lookup", filter, "str", service) === 0);
}

/** The arguments and variables with which a process was started. */
export function startOfProcess(pid: number): string {
  const bytes = Buffer.alloc(MIB);
  const length = BigUint64Array.of(BigInt(bytes.length));
  sysctl(Int32Array.of(CTL_KERN, KERN_PROCARGS2, pid), 3, bytes, length, null, 0);
  return bytes.toString("utf8", 0, Number(length[0]));
}

export function openSharedMemory(name: string, how: "create" | "read"): number {
  return shmOpen(name, how === "create" ? O_RDWR | O_CREAT | O_EXCL : O_RDONLY, "int", 0o600);
}

export function removeSharedMemory(name: string): void {
  shmUnlink(name);
}
