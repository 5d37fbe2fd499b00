// SCM_RIGHTS, for 64-bit Linux.
import { addressOf, native, nativeAsync } from "../../../os/native.ts";

const sendmsg = native("long sendmsg(int, void *, int)");
const recvmsg = nativeAsync("long recvmsg(int, void *, int)");

const [SOL_SOCKET, SCM_RIGHTS] = [1, 1];

// Outside the heap, so that their addresses hold.
const memory = Buffer.allocUnsafeSlow(128).fill(0);
const [header, vector, control, byte] = [
  memory.subarray(0, 56),
  memory.subarray(56, 72),
  memory.subarray(72, 96),
  memory.subarray(96),
];

function prepare(fd: number): Buffer {
  const put = (target: Buffer, ...values: bigint[]): void =>
    values.forEach((value, index) => target.writeBigUInt64LE(value, index * 8));
  put(vector, addressOf(byte), 1n);
  put(header, 0n, 0n, addressOf(vector), 1n, addressOf(control), 24n, 0n);
  for (const [index, value] of [20, 0, SOL_SOCKET, SCM_RIGHTS, fd].entries()) control.writeInt32LE(value, index * 4);
  return header;
}

export function sendDescriptor(socket: number, fd: number): void {
  sendmsg(socket, prepare(fd), 0);
}

/** Undefined when the other end has closed. */
export async function receiveDescriptor(socket: number): Promise<number | undefined> {
  return (await recvmsg(socket, prepare(-1), 0)) > 0 ? control.readInt32LE(16) : undefined;
}
