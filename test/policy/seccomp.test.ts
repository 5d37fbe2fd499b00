// The compiled filters, run by an interpreter for both processors.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { landlockSeccompRules } from "../../src/boundary/launch/landlock/filter.ts";
import { seccompRules } from "../../src/boundary/launch/seccomp.ts";
import { compileFilter } from "../../src/os/seccomp.ts";
import { SEEDED } from "../support/world.ts";

const numbersIn = (table) =>
  Object.fromEntries(Array.from(table.matchAll(/(\w+)=(\d+)/g), ([, name, number]) => [name, Number(number)]));

// From the kernel's asm/unistd_64.h and asm-generic/unistd.h.
const PROCESSORS = [
  {
    name: "x64",
    audit: 0xc000003e,
    numbers: numbersIn(`
      ioctl=16 shmget=29 shmat=30 shmctl=31 socket=41 sendto=44 sendmsg=46 listen=50 socketpair=53 kill=62 semget=64
      semop=65 semctl=66 msgget=68 msgsnd=69 msgrcv=70 msgctl=71 fcntl=72 rt_sigqueueinfo=129 setpriority=141
      sched_setscheduler=144 tkill=200 sched_setaffinity=203 semtimedop=220 tgkill=234 add_key=248 request_key=249
      keyctl=250 clone=56 unshare=272 clone3=435 open_tree=428 open_tree_attr=467 fsmount=432
      ioprio_set=251 rt_tgsigqueueinfo=297 prlimit64=302 sendmmsg=307 sched_setattr=314
      pidfd_send_signal=424 io_uring_setup=425 io_uring_enter=426 io_uring_register=427`),
  },
  {
    name: "arm64",
    audit: 0xc00000b7,
    numbers: numbersIn(`
      fcntl=25 ioctl=29 ioprio_set=30 sched_setscheduler=119 sched_setaffinity=122 kill=129 tkill=130 tgkill=131
      rt_sigqueueinfo=138 setpriority=140 msgget=186 msgctl=187 msgrcv=188 msgsnd=189 semget=190 semctl=191
      semtimedop=192 semop=193 shmget=194 shmctl=195 shmat=196 socket=198 socketpair=199 listen=201 sendto=206
      sendmsg=211 add_key=217 request_key=218 keyctl=219 rt_tgsigqueueinfo=240 prlimit64=261 sendmmsg=269
      clone=220 unshare=97 clone3=435 open_tree=428 open_tree_attr=467 fsmount=432
      sched_setattr=274 pidfd_send_signal=424 io_uring_setup=425 io_uring_enter=426 io_uring_register=427`),
  },
];
const [I386, ARM] = [0x40000003, 0x40000028];
const VERDICTS = {
  0x7fff0000: "allow",
  0x7fc00000: "broker",
  0x80000000: "kill",
  0x50001: "EPERM",
  0x5000d: "EACCES",
  0x50026: "ENOSYS",
};

const [UNIX, INET, INET6, NETLINK, PACKET, VSOCK] = [1, 2, 10, 16, 17, 40];
const [STREAM, DGRAM, RAW, SEQPACKET, CLOEXEC] = [1, 2, 3, 5, 0x80000];
const [TCP, SCTP, MPTCP] = [6, 132, 262];
const [TCGETS, TIOCSTI, TIOCLINUX, FASTOPEN] = [0x5401, 0x5412, 0x541c, 0x20000000];

/** Runs classic BPF on a `struct seccomp_data`. */
function interpret(filter, audit, number, args = []) {
  const data = Buffer.alloc(64);
  data.writeUInt32LE(number, 0);
  data.writeUInt32LE(audit, 4);
  args.forEach((argument, index) => data.writeBigUInt64LE(BigInt(argument), 16 + 8 * index));
  let accumulator = 0;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    const jump = (holds) => 8 * filter[at + (holds ? 2 : 3)];
    if (code === 0x06) return VERDICTS[operand];
    if (code === 0x20) accumulator = data.readUInt32LE(operand);
    else if (code === 0x54) accumulator = (accumulator & operand) >>> 0;
    else if (code === 0x15) at += jump(accumulator === operand);
    else if (code === 0x35) at += jump(accumulator >= operand);
    else throw new Error(`unknown instruction ${code}`);
  }
}

const FILTERS = {
  own: seccompRules("own"),
  no_sockets: seccompRules("none"),
  offline: landlockSeccompRules("none", false),
  ports: landlockSeccompRules("ports", false),
  loopback: landlockSeccompRules("loopback", false),
  open: landlockSeccompRules("open", true),
};
const SYSTEM_V = "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl".split(" ");
const everywhere = (verdict) => Array.from(Object.keys(FILTERS), () => verdict).join(" ");

// A call, its arguments, and the verdict of each filter in the order above.
// prettier-ignore
const CASES = [
  ["ioctl",      [0, TIOCSTI],              everywhere("EPERM")],
  ["ioctl",      [0, TIOCLINUX],            everywhere("EPERM")],
  ["ioctl",      [0, TCGETS],               everywhere("allow")],
  ["ioctl",      [TIOCSTI, 0, TIOCSTI],     everywhere("allow")],
  ["socket",     [VSOCK, STREAM],           everywhere("EPERM")],
  ["socket",     [UNIX, STREAM],            "allow EPERM EACCES EACCES EACCES EACCES"],
  ["socket",     [PACKET, RAW],             "allow allow EPERM  EPERM  EPERM  EPERM"],
  ["socket",     [NETLINK, RAW, 0],         everywhere("allow")],
  ["socket",     [NETLINK, RAW, 15],        "allow allow EPERM  EPERM  EPERM  EPERM"],
  ...[INET, INET6].flatMap((family) => [
    ["socket",   [family, STREAM | CLOEXEC], "allow allow EACCES allow  broker allow"],
    ["socket",   [family, STREAM, TCP],     "allow allow EACCES allow  broker allow"],
    ["socket",   [family, STREAM, MPTCP],   "allow allow EACCES EACCES EACCES allow"],
    ["socket",   [family, STREAM, SCTP],    "allow allow EACCES EACCES EACCES allow"],
    ["socket",   [family, DGRAM | CLOEXEC], "allow allow EACCES EACCES EACCES allow"],
    ["socket",   [family, RAW, TCP],        "allow allow EACCES EACCES EACCES allow"],
  ]),
  ["socketpair", [UNIX, STREAM | CLOEXEC],  everywhere("allow")],
  ["socketpair", [UNIX, SEQPACKET],         everywhere("allow")],
  ["socketpair", [UNIX, DGRAM | CLOEXEC],   "allow EPERM EPERM  EPERM  EPERM  EPERM"],
  ["socketpair", [UNIX, RAW],               "allow EPERM EPERM  EPERM  EPERM  EPERM"],
  ["listen",     [3],                       "allow allow allow  EACCES allow  allow"],
  ["sendto",     [3, 0, 0, FASTOPEN | 1],   "allow allow allow  EPERM  allow  allow"],
  ["sendmsg",    [3, 0, FASTOPEN],          "allow allow allow  EPERM  allow  allow"],
  ["sendmmsg",   [3, 0, 0, FASTOPEN],       "allow allow allow  EPERM  allow  allow"],
  ["sendto",     [3, 0, FASTOPEN, 1],       everywhere("allow")],
  ["prlimit64",  [0],                       everywhere("allow")],
  ["prlimit64",  [7],                       "allow allow EPERM  EPERM  EPERM  EPERM"],
  ...["add_key", "request_key", "keyctl"].map((call) => [call, [], everywhere("EPERM")]),
  ...["setup", "enter", "register"].map((call) => [`io_uring_${call}`, [], everywhere("ENOSYS")]),
  ...SYSTEM_V.map((call) => [call, [],      "allow allow EPERM  EPERM  EPERM  allow"]),
];

describe.each(PROCESSORS)("on $name", ({ name, audit, numbers }) => {
  const filters = Object.values(FILTERS).map((rules) => compileFilter(rules, name));
  const verdicts = (number, args, as = audit) => filters.map((filter) => interpret(filter, as, number, args)).join(" ");

  test("each filter gives each call its verdict, whatever the upper halves of the arguments hold", () => {
    for (const [call, args, expected] of CASES) {
      const widened = args.map((argument) => BigInt(argument) | (0xffffffffn << 32n));
      for (const given of [args, widened])
        expect(verdicts(numbers[call], given), [call, ...given].join(" ")).toBe(expected.replaceAll(/ +/g, " "));
    }
  });

  test("every other call is allowed", () => {
    const named = new Set(CASES.map(([call]) => numbers[call]));
    const others = Array.from({ length: 600 }, (_, number) => number).filter((number) => !named.has(number));
    const argument = fc.constantFrom(0, UNIX, DGRAM, VSOCK, TIOCSTI, FASTOPEN, 0xffffffff);
    fc.assert(
      fc.property(fc.array(argument, { minLength: 6, maxLength: 6 }), (args) => {
        expect(others.filter((number) => verdicts(number, args) !== everywhere("allow"))).toEqual([]);
      }),
      { ...SEEDED, numRuns: 10 },
    );
  });

  test("a call of another ABI never gets through", () => {
    const foreign = [I386, ARM, ...PROCESSORS.map((other) => other.audit).filter((other) => other !== audit)];
    for (const as of foreign) expect(verdicts(1, [], as)).toBe(everywhere("kill"));
    expect(verdicts(0x40000000 | numbers.ioctl, [0, TCGETS])).toBe(everywhere("ENOSYS"));
  });

  test("a rule denies the one call that it names", () => {
    const all = Array.from({ length: 600 }, (_, number) => number);
    for (const [call, number] of Object.entries(numbers)) {
      const filter = compileFilter([{ call }], name);
      expect(
        all.filter((other) => interpret(filter, audit, other) !== "allow"),
        call,
      ).toEqual([number]);
    }
  });
});

test("a processor with no table is a named error", () => {
  expect(() => compileFilter(seccompRules("own"), "riscv64")).toThrow("no seccomp filter for riscv64");
});
