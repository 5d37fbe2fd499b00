// Passes open descriptors over a Unix socket, with SCM_RIGHTS. The layouts are those of 64-bit Linux and macOS.
import { setCloseOnExec } from "./libc.ts";
import { addressOf, native } from "./native.ts";

const socketpair = native("int socketpair(int, int, int, int *)");
const sendmsg = native("long sendmsg(int, void *, int)");
const recvmsg = native("long recvmsg(int, void *, int)");

const AF_UNIX = 1;
const SOCK_STREAM = 1;
const SCM_RIGHTS = 1;
const MAX_DESCRIPTORS = 4;
// In `struct cmsghdr` the length is a size_t on Linux, and a socklen_t on macOS.
const LAYOUT =
  process.platform === "darwin"
    ? { level: 4, type: 8, data: 12, SOL_SOCKET: 0xffff }
    : { level: 8, type: 12, data: 16, SOL_SOCKET: 1 };
// Offsets in `struct msghdr`.
const [VECTOR, VECTOR_LENGTH, CONTROL, CONTROL_LENGTH] = [16, 24, 32, 40];

// The kernel is given addresses in here, so it lies outside the heap, where nothing moves.
const memory = Buffer.allocUnsafeSlow(128);
const header = memory.subarray(0, 56);
const vector = memory.subarray(56, 72);
const control = memory.subarray(72, 112);
const payload = memory.subarray(112);

/** A message of one byte, with room for `count` descriptors. */
function prepareMessage(count: number): void {
  const controlLength = LAYOUT.data + 4 * count;
  memory.fill(0);
  vector.writeBigUInt64LE(addressOf(payload), 0);
  vector.writeUInt32LE(1, 8);
  header.writeBigUInt64LE(addressOf(vector), VECTOR);
  header.writeUInt32LE(1, VECTOR_LENGTH);
  header.writeBigUInt64LE(addressOf(control), CONTROL);
  header.writeUInt32LE(controlLength, CONTROL_LENGTH);
}

export function openSocketPair(): [number, number] {
  const ends = new Int32Array(2);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const [first = -1, second = -1] = ends;
  setCloseOnExec(first, true);
  setCloseOnExec(second, true);
  return [first, second];
}

export function sendDescriptors(socket: number, fds: readonly number[]): void {
  prepareMessage(fds.length);
  control.writeUInt32LE(LAYOUT.data + 4 * fds.length, 0);
  control.writeInt32LE(LAYOUT.SOL_SOCKET, LAYOUT.level);
  control.writeInt32LE(SCM_RIGHTS, LAYOUT.type);
  for (const [index, fd] of fds.entries()) control.writeInt32LE(fd, LAYOUT.data + 4 * index);
  sendmsg(socket, header, 0);
}

/** Waits for one message. It has no descriptors when the other end has closed. */
export function receiveDescriptors(socket: number): number[] {
  prepareMessage(MAX_DESCRIPTORS);
  recvmsg(socket, header, 0);
  const fds: number[] = [];
  for (let offset = LAYOUT.data; offset < control.readUInt32LE(0); offset += 4) fds.push(control.readInt32LE(offset));
  for (const fd of fds) setCloseOnExec(fd, true);
  return fds;
}
