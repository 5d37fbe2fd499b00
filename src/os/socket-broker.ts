// Landlock tells ports apart, but not addresses. So that local servers can work, the supervisor makes each of the
// program's TCP sockets itself, bound to the loopback interface, which only CAP_NET_RAW could undo. It reads none of
// the program's memory, so there is nothing to race.
import { closeSync } from "node:fs";
import { constants } from "node:os";
import { errnoOf, unless } from "../base/errors.ts";
import { receiveDescriptors } from "./descriptors.ts";
import { ioctl, native, nativeAsync } from "./native.ts";
import { assemble, BPF, describeFilter, type Instruction } from "./seccomp.ts";

const socket = native("int socket(int, int, int)");
const setsockopt = native("int setsockopt(int, int, int, const void *, int)");
const poll = nativeAsync("int poll(void *, unsigned long, int)");

const SECCOMP_IOCTL_NOTIF_RECV = 0xc0502100;
const SECCOMP_IOCTL_NOTIF_SEND = 0xc0182101;
const SECCOMP_IOCTL_NOTIF_ADDFD = 0x40182103;
const SECCOMP_ADDFD_FLAG_SEND = 2;
const [SOL_SOCKET, SO_BINDTODEVICE, SOCK_CLOEXEC] = [1, 25, 0x80000];
const [SO_ATTACH_FILTER, SO_LOCK_FILTER] = [26, 44];
const LOAD_SOURCE_PORT: Instruction = [BPF.LOAD_HALF, 0, 0, 0];
const POLLIN = 1;
// The caller was killed, or took a signal, meanwhile.
const GONE = ["ENOENT", "EINTR", "ESRCH", "EINPROGRESS"];

/** A locked socket filter drops all that comes from these ports, so no connection to one can be made. */
function closePorts(fd: number, ports: readonly number[]): void {
  const filter = assemble([
    LOAD_SOURCE_PORT,
    ...ports.flatMap((port): Instruction[] => [
      [BPF.IF_EQUAL, 0, 1, port],
      [BPF.RETURN, 0, 0, 0],
    ]),
    [BPF.RETURN, 0, 0, 0xffffffff],
  ]);
  setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, describeFilter(filter), 16);
  setsockopt(fd, SOL_SOCKET, SO_LOCK_FILTER, Int32Array.of(1), 4);
}

function answer(listener: number, closedPorts: readonly number[]): void {
  const request = Buffer.alloc(80);
  if (unless(GONE, () => ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, "void *", request)) === undefined) return;
  const [family = 0, type = 0] = [32, 40].map((offset) => request.readInt32LE(offset));
  const reply = Buffer.concat([request.subarray(0, 8)], 24);
  let made: number | undefined;
  try {
    made = socket(family, type | SOCK_CLOEXEC, 0);
    setsockopt(made, SOL_SOCKET, SO_BINDTODEVICE, Buffer.from("lo"), 2);
    if (closedPorts.length > 0) closePorts(made, closedPorts);
    for (const [index, value] of [SECCOMP_ADDFD_FLAG_SEND, made, 0, type & SOCK_CLOEXEC].entries())
      reply.writeInt32LE(value, 8 + index * 4);
    unless(GONE, () => ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, "void *", reply));
  } catch (error) {
    const errno =
      Object.entries(constants.errno).find(([name]) => name === errnoOf(error))?.[1] ?? constants.errno.EPERM;
    reply.fill(0, 8).writeInt32LE(-errno, 16);
    unless(GONE, () => ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, "void *", reply));
  } finally {
    if (made !== undefined) closeSync(made);
  }
}

/** Resolves with whether there is something to read, as opposed to nobody left to write. */
async function becomesReadable(fd: number): Promise<boolean> {
  const watched = Buffer.allocUnsafeSlow(8).fill(0);
  watched.writeInt32LE(fd);
  watched.writeInt16LE(POLLIN, 4);
  for (;;) {
    if ((await poll(watched, 1, -1)) > 0) return (watched.readInt16LE(6) & POLLIN) !== 0;
  }
}

/** Takes the filter's listener from the socket `line`, and serves until the last process under the filter has gone. */
export async function brokerSockets(line: number, closedPorts: readonly number[]): Promise<void> {
  const [listener] = (await becomesReadable(line)) ? receiveDescriptors(line) : [];
  if (listener === undefined) return;
  while (await becomesReadable(listener)) answer(listener, closedPorts);
}
