// The seccomp filter on the running kernel, with the numbers that this processor's own headers give.
import { describe, expect, test } from "vitest";
import { backendsHere, startOptionsOf } from "../support/backends.ts";
import { makeWorld, put } from "../support/world.ts";

// The arguments are invalid, so that unfiltered each call fails in the kernel, with another error and no effect.
const EVERYWHERE = {
  "ioctl, -1, TIOCSTI": "EPERM",
  "ioctl, -1, TIOCSTI | 1UL << 32": "EPERM",
  "ioctl, -1, TIOCLINUX": "EPERM",
  "keyctl, -1": "EPERM",
  add_key: "EPERM",
  request_key: "EPERM",
  "socket, AF_VSOCK, -1": "EPERM",
};
const WITHOUT_NAMESPACES = {
  "socket, AF_UNIX, -1": "EACCES",
  "socket, AF_INET, -1": "EACCES",
  "socketpair, AF_UNIX, -1": "EPERM",
  "prlimit64, -1": "EPERM",
  ...Object.fromEntries(
    "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl"
      .split(" ")
      .map((call) => [`${call}, -1`, "EPERM"]),
  ),
};

const sourceOf = (calls) => `#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
static void show(long result) { puts(result < 0 ? strerrorname_np(errno) : "done"); }
int main(void) {
${calls.map((call) => `  show(syscall(SYS_${call}, 0L, 0L, 0L, 0L, 0L));`).join("\n")}
}`;

// Each calls exit(7) as the processor's 32-bit ancestor does.
const ANCESTORS = {
  x64: { machine: 3, flags: 0, code: "b801000000bb07000000cd80" },
  arm64: { machine: 40, flags: 0x05000000, code: "0700a0e30170a0e3000000ef" },
};

/** A whole 32-bit ELF file, since few machines have a compiler for one. */
function programOf({ machine, flags, code }) {
  const [address, headers, size] = [0x100000, 84, 84 + code.length / 2];
  const halves = (low, high) => low | (high << 16);
  const identity = [0x464c457f, 0x010101, 0, 0];
  const header = [halves(2, machine), 1, address + headers, 52, 0, flags, halves(52, 32), 1, 0];
  const segment = [1, 0, address, address, size, size, 5, 0x10000];
  const words = Uint32Array.from([...identity, ...header, ...segment]);
  return Buffer.concat([Buffer.from(words.buffer), Buffer.from(code, "hex")]);
}

describe.each(backendsHere().filter(({ name }) => ["bubblewrap", "landlock"].includes(name)))("$name", (backend) => {
  const { flags, options } = startOptionsOf(backend);

  test("denies calls that the kernel alone would answer otherwise", async () => {
    const expected = { ...EVERYWHERE, ...(backend.name === "landlock" && WITHOUT_NAMESPACES) };
    const calls = Object.keys(expected);
    const answers = ({ stdout }) => Object.fromEntries(calls.map((call, index) => [call, stdout.split("\n")[index]]));
    const world = makeWorld({ files: { "calls.c": sourceOf(calls) } });
    const outside = await world.host("gcc calls.c -o calls && ./calls");
    expect(outside).toMatchObject({ code: 0, stderr: "" });
    expect(calls.filter((call) => answers(outside)[call] === expected[call])).toEqual([]);
    expect(answers(await world.sandbox([...flags, "--", "./calls"], options))).toEqual(expected);
  });

  test("ends a 32-bit program at its first call", async ({ skip }) => {
    const world = makeWorld();
    put(world.path("old"), programOf(ANCESTORS[process.arch]), 0o755);
    const outside = await world.host("./old");
    skip(outside.stderr.includes("Exec format error"), "this kernel or processor runs no 32-bit programs");
    expect(outside.code).toBe(7);
    const SIGSYS = 31;
    const inside = await world.sandbox([...flags, "--", "sh", "-c", "ulimit -c 0; ./old; echo $?"], options);
    expect(inside.stdout).toBe(`${128 + SIGSYS}\n`);
  });
});
