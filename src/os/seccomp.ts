// Compiles a table of denied system calls to classic BPF, and installs it. What no rule names is allowed.
import { PaddockError } from "../base/errors.ts";
import { addressOf, systemCall } from "./native.ts";

const seccomp = systemCall("seccomp", process.arch === "arm64" ? 277 : 317, "unsigned int, unsigned int, void *");

const SECCOMP_SET_MODE_FILTER = 1;
const SECCOMP_FILTER_FLAG_NEW_LISTENER = 8;
const ARCHITECTURES = { x64: { audit: 0xc000003e, column: 0 }, arm64: { audit: 0xc00000b7, column: 1 } };

// prettier-ignore
const SYSCALLS = {
  //                  x86-64 arm64
  ioctl:             [16,    29],
  fcntl:             [72,    25],
  socket:            [41,    198],
  socketpair:        [53,    199],
  listen:            [50,    201],
  sendto:            [44,    206],
  sendmsg:           [46,    211],
  sendmmsg:          [307,   269],
  kill:              [62,    129],
  tkill:             [200,   130],
  tgkill:            [234,   131],
  rt_sigqueueinfo:   [129,   138],
  rt_tgsigqueueinfo: [297,   240],
  pidfd_send_signal: [424,   424],
  prlimit64:         [302,   261],
  setpriority:       [141,   140],
  ioprio_set:        [251,   30],
  sched_setaffinity: [203,   122],
  sched_setscheduler:[144,   119],
  sched_setattr:     [314,   274],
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
  clone:             [56,    220],
  clone3:            [435,   435],
  unshare:           [272,   97],
  open_tree:         [428,   428],
  open_tree_attr:    [467,   467],
  fsmount:           [432,   432],
  io_uring_setup:    [425,   425],
  io_uring_enter:    [426,   426],
  io_uring_register: [427,   427],
} as const;

/** A test of an argument's low 32 bits, which is all that the kernel reads of an `int`. */
export interface Condition {
  argument: number;
  mask?: number;
  is?: number;
  isNot?: number;
}

/** The call is denied when all of its conditions hold. */
export interface SeccompRule {
  call: keyof typeof SYSCALLS;
  when?: Condition[];
  /** Default: EPERM. */
  errno?: "EACCES" | "ENOSYS";
  /** The call is not refused, but handed to the supervisor. */
  brokered?: boolean;
}

export type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

export const BPF = { LOAD_WORD: 0x20, LOAD_HALF: 0x28, AND: 0x54, IF_EQUAL: 0x15, IF_AT_LEAST: 0x35, RETURN: 0x06 };
const RET_ALLOW = 0x7fff0000;
const RET_USER_NOTIF = 0x7fc00000;
const RET_ERRNO = 0x00050000;
const RET_KILL_PROCESS = 0x80000000;
// Linux's numbers, whatever system compiles the filter.
const ERRNO = { EPERM: 1, EACCES: 13, ENOSYS: 38 };
// Offsets in `struct seccomp_data`.
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16];
const X32_BIT = 0x40000000;

function compileRule({ call, when = [], errno, brokered }: SeccompRule, column: number): Instruction[] {
  // The block is built from its end, so that each failed test knows how far to jump.
  const block: Instruction[] = [[BPF.RETURN, 0, 0, brokered ? RET_USER_NOTIF : RET_ERRNO | ERRNO[errno ?? "EPERM"]]];
  function prependTest(offset: number, { mask, is, isNot }: Omit<Condition, "argument">): void {
    const skip = block.length;
    block.unshift(is === undefined ? [BPF.IF_EQUAL, skip, 0, isNot ?? 0] : [BPF.IF_EQUAL, 0, skip, is]);
    if (mask !== undefined) block.unshift([BPF.AND, 0, 0, mask]);
    block.unshift([BPF.LOAD_WORD, 0, 0, offset]);
  }
  for (const condition of when) prependTest(ARGUMENTS + 8 * condition.argument, condition);
  prependTest(NUMBER, { is: SYSCALLS[call][column] });
  return block;
}

export function compileFilter(rules: readonly SeccompRule[], architecture: string = process.arch): Buffer {
  if (architecture !== "x64" && architecture !== "arm64") {
    throw new PaddockError(
      "sandbox_setup_failed",
      `There is no seccomp filter for ${architecture}.`,
      "Paddock's Linux sandbox runs on x86-64 and arm64.",
    );
  }
  const { audit, column } = ARCHITECTURES[architecture];
  return assemble([
    // A foreign ABI numbers its calls differently, and would slip past the table.
    [BPF.LOAD_WORD, 0, 0, ARCHITECTURE],
    [BPF.IF_EQUAL, 1, 0, audit],
    [BPF.RETURN, 0, 0, RET_KILL_PROCESS],
    [BPF.LOAD_WORD, 0, 0, NUMBER],
    [BPF.IF_AT_LEAST, 0, 1, X32_BIT],
    [BPF.RETURN, 0, 0, RET_ERRNO | ERRNO.ENOSYS],
    ...rules.flatMap((rule) => compileRule(rule, column)),
    [BPF.RETURN, 0, 0, RET_ALLOW],
  ]);
}

export function assemble(program: readonly Instruction[]): Buffer {
  // It lies outside the heap, so that its address holds.
  const bytes = Buffer.allocUnsafeSlow(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.writeUInt8(ifTrue, index * 8 + 2);
    bytes.writeUInt8(ifFalse, index * 8 + 3);
    bytes.writeUInt32LE(operand >>> 0, index * 8 + 4);
  }
  return bytes;
}

/** A `struct sock_fprog`. The filter must stay alive while it is in use. */
export function describeFilter(filter: Buffer): BigUint64Array {
  return BigUint64Array.of(BigInt(filter.length / 8), addressOf(filter));
}

/** Filters the calling thread and all that it starts. With `listen`, returns the descriptor for brokered calls. */
export function installFilter(filter: Buffer, listen: boolean = false): number {
  return seccomp(SECCOMP_SET_MODE_FILTER, listen ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0, describeFilter(filter));
}
