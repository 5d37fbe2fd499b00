// Reads one order, confines itself as that says, and becomes the program. Any failure on the way means no program.
import { closeSync, readSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { errnoOf, messageOf, unless } from "../../../base/errors.ts";
import { KIB } from "../../../base/limits.ts";
import { sealDescriptors, setCloseOnExec } from "../../../os/libc.ts";
import { ioctl, loadNative, native } from "../../../os/native.ts";
import { sendDescriptor } from "../landlock/pass-descriptor.ts";
import { dropPrivileges, installFilter } from "../landlock/privileges.ts";
import { restrictSelf } from "../landlock/restrict.ts";
import { BROKERED_FD, type LaunchFailure, type LaunchOrder } from "./messages.ts";

const setsid = native("int setsid()");
const setpgid = native("int setpgid(int, int)");
const tcsetpgrp = native("int tcsetpgrp(int, int)");
const signal = native("intptr_t signal(int, intptr_t)");
const execve = native("int execve(const char *, const char **, const char **)");
const TIOCSCTTY = process.platform === "darwin" ? 0x20007461 : 0x540e;
const { SIGINT, SIGQUIT, SIGPIPE, SIGTTOU, SIGXFSZ } = constants.signals;

const orderFd = Number(process.argv[2]);

function readOrder(): LaunchOrder {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== 0x0a) {
    const chunk = Buffer.allocUnsafe(256 * KIB);
    const length = readSync(orderFd, chunk);
    if (length === 0) process.exit(125);
    chunks.push(chunk.subarray(0, length));
  }
  return JSON.parse(Buffer.concat(chunks).toString()) as LaunchOrder;
}

/** So that Ctrl-C reaches the program, and not the launchers that share its terminal. */
function takeForeground(): void {
  signal(SIGTTOU, 1);
  setpgid(0, 0);
  tcsetpgrp(0, process.pid);
  signal(SIGTTOU, 0);
}

function confine({ cwd, terminal, inSession, landlock, seccomp, brokered }: LaunchOrder): void {
  if (!inSession) setsid();
  if (terminal && inSession) takeForeground();
  else if (terminal) ioctl(0, TIOCSCTTY, "long", 0);
  process.chdir(cwd);
  for (const ignored of [SIGINT, SIGQUIT, SIGPIPE, SIGXFSZ]) signal(ignored, 0);
  sealDescriptors();
  for (const fd of [0, 1, 2]) setCloseOnExec(fd, false);
  if (landlock || seccomp) dropPrivileges();
  if (landlock) restrictSelf(landlock);
  if (!seccomp) return;
  const listener = installFilter(Buffer.from(seccomp, "base64"), brokered !== undefined);
  if (!brokered) return;
  sendDescriptor(BROKERED_FD, listener);
  closeSync(listener);
}

function become({ file, argv, env }: LaunchOrder): void {
  const variables = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), null];
  unless(["ENOEXEC"], () => execve(file, [...argv, null], variables));
  // As execvp does with a script that has no #! line.
  execve("/bin/sh", ["sh", file, ...argv.slice(1), null], variables);
}

loadNative();
const order = readOrder();
let stage: LaunchFailure["stage"] = "confine";
try {
  confine(order);
  stage = "exec";
  become(order);
} catch (error) {
  const failure: LaunchFailure = { stage, cause: stage === "exec" ? (errnoOf(error) ?? "") : messageOf(error) };
  // Under bwrap the order is a file, and nobody reads an answer.
  if (process.argv[3] === "answer") writeSync(orderFd, `${JSON.stringify(failure)}\n`);
  else writeSync(2, `paddock: ${order.file} could not be run: ${failure.cause}\n`);
  process.exit(stage === "exec" ? 126 : 125);
}
