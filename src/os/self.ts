// What a process does to itself: before it becomes a program, or to watch over others.
import { constants } from "node:os";
import { unless } from "../base/errors.ts";
import { ioctl, native } from "./native.ts";
import { variableList } from "./spawn.ts";

const prctl = native("int prctl(int, ...)");
const capset = native("int capset(void *, void *)");
const setsid = native("int setsid()");
const setpgid = native("int setpgid(int, int)");
const tcsetpgrp = native("int tcsetpgrp(int, int)");
const signal = native("intptr_t signal(int, intptr_t)");
const execve = native("int execve(const char *, const char **, const char **)");

const PR_SET_DUMPABLE = 4;
const PR_SET_CHILD_SUBREAPER = 36;
const PR_SET_NO_NEW_PRIVS = 38;
const CAPABILITY_VERSION_3 = 0x20080522;
const TIOCSCTTY = process.platform === "darwin" ? 0x20007461 : 0x540e;
const [SIG_DFL, SIG_IGN] = [0, 1];
const LAST_SIGNAL = 64;
const { SIGCHLD, SIGINT, SIGQUIT, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGXFSZ } = constants.signals;

function setOption(option: number, value: number): void {
  prctl(option, "long", value, "long", 0, "long", 0, "long", 0);
}

/** Root keeps its files, but none of its powers: with no_new_privs, an exec gives none back. */
export function dropPrivileges(): void {
  setOption(PR_SET_NO_NEW_PRIVS, 1);
  capset(Uint32Array.of(CAPABILITY_VERSION_3, 0), new Uint32Array(6));
}

/** Makes this process the parent of every orphan below it, so that no daemon gets away. Only Linux can. */
export function adoptOrphans(): void {
  if (process.platform === "linux") setOption(PR_SET_CHILD_SUBREAPER, 1);
}

/** Closes this process's memory and descriptors to the other processes of its user. */
export function forbidTracing(): void {
  if (process.platform === "linux") setOption(PR_SET_DUMPABLE, 0);
}

/** Ignores every signal that can be ignored, but the one that tells of a child's end. */
export function ignoreSignals(): void {
  for (let number = 1; number <= LAST_SIGNAL; number++) {
    if (number !== SIGCHLD) unless(["EINVAL"], () => signal(number, SIG_IGN));
  }
}

/** Lets this process use its terminal from the background, as a shell does. */
export function ignoreTerminalStops(): void {
  for (const number of [SIGTSTP, SIGTTIN, SIGTTOU]) signal(number, SIG_IGN);
}

/** Node and shells ignore these, and a program would inherit that. */
export function restoreSignals(): void {
  for (const number of [SIGINT, SIGQUIT, SIGPIPE, SIGXFSZ]) signal(number, SIG_DFL);
}

/** For a session's leader. The standard input becomes the controlling terminal. */
export function takeTerminal(): void {
  ioctl(0, TIOCSCTTY, "long", 0);
}

/** With `terminal`, the standard input becomes the new session's controlling terminal. */
export function startSession(terminal: boolean): void {
  setsid();
  if (terminal) takeTerminal();
}

/** So that Ctrl-C reaches this process, and not the launchers that share its terminal. */
export function takeForeground(): void {
  signal(SIGTTOU, SIG_IGN);
  setpgid(0, 0);
  tcsetpgrp(0, process.pid);
  signal(SIGTTOU, SIG_DFL);
}

/** Returns only by throwing. */
export function becomeProgram(file: string, argv: readonly string[], env: Record<string, string>): void {
  const variables = variableList(env);
  unless(["ENOEXEC"], () => execve(file, [...argv, null], variables));
  // A script with no #! line is the shell's, as with execvp.
  execve("/bin/sh", ["sh", file, ...argv.slice(1), null], variables);
}
