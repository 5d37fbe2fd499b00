// Linux's own interfaces: memory files, process descriptors and /proc.
import { closeSync, constants, openSync, readdirSync, readFileSync, readlinkSync, writeSync } from "node:fs";
import { constants as osConstants } from "node:os";
import { unless } from "../base/errors.ts";
import { native, systemCall } from "./native.ts";

export const O_PATH = 0x200000;
const O_TMPFILE = 0x400000 | constants.O_DIRECTORY;
const [AT_FDCWD, AT_SYMLINK_FOLLOW] = [-100, 0x400];
const MFD_CLOEXEC = 1;
const VANISHED = ["ENOENT", "ESRCH", "EACCES"];

const linkat = native("int linkat(int, const char *, int, const char *, int)");
const pidfdSendSignal = systemCall("pidfd_send_signal", 424, "int, int, void *, unsigned int");
const memfdCreate = native("int memfd_create(const char *, unsigned int)");

/** A descriptor from which a child can read `data` at once, with no pipe to feed. */
export function memoryFile(data: string | Uint8Array): number {
  const bytes = Buffer.from(data);
  const fd = memfdCreate("paddock", MFD_CLOEXEC);
  writeSync(fd, bytes, 0, bytes.length, 0);
  return fd;
}

/** A file in `folder` that has no name yet. Undefined where the system or the file system has no such thing. */
export function openUnnamed(folder: string, mode: number): number | undefined {
  if (process.platform !== "linux") return undefined;
  return unless(["ENOTSUP", "EISDIR", "EINVAL"], () => openSync(folder, O_TMPFILE | constants.O_WRONLY, mode));
}

export function nameFile(fd: number, path: string): void {
  linkat(AT_FDCWD, `/proc/self/fd/${fd}`, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

/** The real path of what a descriptor has open. */
export function pathOf(fd: number): string {
  return readlinkSync(`/proc/self/fd/${fd}`);
}

/** A handle on one process that cannot come to mean another. Undefined when the process has gone. */
export function openProcess(procFolder: string, pid: number | string): number | undefined {
  return unless(VANISHED, () => openSync(`${procFolder}/${pid}`, constants.O_RDONLY | constants.O_DIRECTORY));
}

export function signalProcess(handle: number, signal: NodeJS.Signals): void {
  const number = osConstants.signals[signal];
  unless(["ESRCH"], () => pidfdSendSignal(handle, number, null, 0));
}

export function listProcesses(procFolder: string): number[] {
  return (unless(VANISHED, () => readdirSync(procFolder)) ?? []).filter((name) => /^\d+$/.test(name)).map(Number);
}

export function pidNamespaceOf(processFolder: string): number | undefined {
  const link = unless(VANISHED, () => readlinkSync(`${processFolder}/ns/pid`));
  return link === undefined ? undefined : Number(/\d+/.exec(link)?.[0]);
}

/** A file in a process's folder. Undefined when the process has gone. */
export function readProcessFile(processFolder: string, name: string): string | undefined {
  return unless(VANISHED, () => readFileSync(`${processFolder}/${name}`, "utf8"));
}

/** One line of a process's `status` file, split at tabs. */
export function statusField(processFolder: string, name: string): string[] {
  const status = readProcessFile(processFolder, "status") ?? "";
  return new RegExp(`^${name}:\t(.*)$`, "m").exec(status)?.[1]?.split("\t") ?? [];
}

/** Calls `visit` with a handle on each live process of a PID namespace, and that process's folder. */
export function visitNamespace(
  procFolder: string,
  namespace: number,
  visit: (handle: number, folder: string) => void,
): void {
  for (const pid of listProcesses(procFolder)) {
    const handle = openProcess(procFolder, pid);
    if (handle === undefined) continue;
    try {
      const folder = `/proc/self/fd/${handle}`;
      if (pidNamespaceOf(folder) === namespace) visit(handle, folder);
    } finally {
      closeSync(handle);
    }
  }
}

/** The paths that Unix sockets of this network namespace are bound to. */
export function boundSocketPaths(): string[] {
  const table = readFileSync("/proc/net/unix", "utf8");
  return [...new Set(Array.from(table.matchAll(/^\S+(?: +\S+){6} (\/.*)$/gm), (match) => match[1] ?? ""))];
}
