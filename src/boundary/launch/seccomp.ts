// The seccomp filter: a table of what is denied, and the classic BPF that it compiles to. All else is allowed,
// ptrace included: debuggers need it, and it cannot reach past the sandbox's own processes.
import { PaddockError } from "../../base/errors.ts";

const ARCHITECTURES = { x64: { audit: 0xc000003e, column: 0 }, arm64: { audit: 0xc00000b7, column: 1 } };

// prettier-ignore
const SYSCALLS = {
  //                  x86-64 arm64
  ioctl:             [16,    29],
  socket:            [41,    198],
  socketpair:        [53,    199],
  listen:            [50,    201],
  sendto:            [44,    206],
  sendmsg:           [46,    211],
  sendmmsg:          [307,   269],
  prlimit64:         [302,   261],
  shmget:            [29,    194],
  shmat:             [30,    196],
  shmctl:            [31,    195],
  semget:            [64,    190],
  semop:             [65,    193],
  semtimedop:        [220,   192],
  semctl:            [66,    191],
  msgget:            [68,    186],
  msgsnd:            [69,    189],
  msgrcv:            [70,    188],
  msgctl:            [71,    187],
  add_key:           [248,   217],
  request_key:       [249,   218],
  keyctl:            [250,   219],
  io_uring_setup:    [425,   425],
  io_uring_enter:    [426,   426],
  io_uring_register: [427,   427],
} as const;

const AF_UNIX = 1;
const AF_VSOCK = 40;
export const SOCK_STREAM = 1;
const SOCK_SEQPACKET = 5;
const SOCK_TYPE_MASK = 0xf;
const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;
const EPERM = 1;
const ENOSYS = 38;

/** A test of an argument's low 32 bits, which is all that the kernel reads of these arguments. */
interface Condition {
  argument: number;
  mask?: number;
  is?: number;
  isNot?: number;
}

export interface Denial {
  call: keyof typeof SYSCALLS;
  when?: Condition[];
  errno?: number;
  /** Not refused, but handed to the supervisor. */
  brokered?: boolean;
}

// prettier-ignore
export const ALWAYS: Denial[] = [
  // io_uring opens sockets without a system call that this filter could see. ENOSYS makes programs fall back.
  { call: "io_uring_setup", errno: ENOSYS },
  { call: "io_uring_enter", errno: ENOSYS },
  { call: "io_uring_register", errno: ENOSYS },
  // These type into the person's terminal.
  { call: "ioctl", when: [{ argument: 1, is: TIOCSTI }] },
  { call: "ioctl", when: [{ argument: 1, is: TIOCLINUX }] },
  // No namespace separates the session keyring.
  { call: "add_key" },
  { call: "request_key" },
  { call: "keyctl" },
  // A virtual machine's host is reachable with no network interface.
  { call: "socket", when: [{ argument: 0, is: AF_VSOCK }] },
];

export const SOCKET_TYPE = { argument: 1, mask: SOCK_TYPE_MASK };

// Runtimes need connected pairs. A datagram pair could be aimed at any path.
export const NO_DATAGRAM_PAIRS: Denial = {
  call: "socketpair",
  when: [SOCK_STREAM, SOCK_SEQPACKET].map((isNot) => ({ ...SOCKET_TYPE, isNot })),
};

const NO_UNIX_SOCKETS: Denial[] = [{ call: "socket", when: [{ argument: 0, is: AF_UNIX }] }, NO_DATAGRAM_PAIRS];

export function denials(unixSockets: "own" | "none"): Denial[] {
  return unixSockets === "none" ? [...ALWAYS, ...NO_UNIX_SOCKETS] : ALWAYS;
}

export type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const [ALLOW, NOTIFY, ERRNO, KILL_PROCESS] = [0x7fff0000, 0x7fc00000, 0x00050000, 0x80000000];
// Offsets in `struct seccomp_data`.
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16];
const X32_BIT = 0x40000000;

function compileDenial({ call, when = [], errno = EPERM, brokered }: Denial, column: number): Instruction[] {
  // Built from the end, so that each failed test knows how far to jump.
  const block: Instruction[] = [[RETURN, 0, 0, brokered ? NOTIFY : ERRNO | errno]];
  const prependTest = (offset: number, { mask, is, isNot }: Omit<Condition, "argument">): void => {
    const skip = block.length;
    block.unshift(is === undefined ? [IF_EQUAL, skip, 0, isNot ?? 0] : [IF_EQUAL, 0, skip, is]);
    if (mask !== undefined) block.unshift([AND, 0, 0, mask]);
    block.unshift([LOAD, 0, 0, offset]);
  };
  for (const condition of when) prependTest(ARGUMENTS + 8 * condition.argument, condition);
  prependTest(NUMBER, { is: SYSCALLS[call][column] });
  return block;
}

export function compileFilter(table: Denial[], architecture: string = process.arch): Buffer {
  if (architecture !== "x64" && architecture !== "arm64") {
    throw new PaddockError(
      "sandbox_setup_failed",
      `There is no seccomp filter for ${architecture}.`,
      "Paddock's Linux sandbox runs on x86-64 and arm64.",
    );
  }
  const { audit, column } = ARCHITECTURES[architecture];
  const program: Instruction[] = [
    // A foreign ABI numbers its calls differently, and would slip past the table.
    [LOAD, 0, 0, ARCHITECTURE],
    [IF_EQUAL, 1, 0, audit],
    [RETURN, 0, 0, KILL_PROCESS],
    [LOAD, 0, 0, NUMBER],
    [IF_AT_LEAST, 0, 1, X32_BIT],
    [RETURN, 0, 0, ERRNO | ENOSYS],
    ...table.flatMap((denial) => compileDenial(denial, column)),
    [RETURN, 0, 0, ALLOW],
  ];
  return assemble(program);
}

export function assemble(program: readonly Instruction[]): Buffer {
  // Outside the heap, so that its address holds.
  const bytes = Buffer.allocUnsafeSlow(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(ifTrue, index * 8 + 2);
    bytes.writeUInt8(ifFalse, index * 8 + 3);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  }
  return bytes;
}
