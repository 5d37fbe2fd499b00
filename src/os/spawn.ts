// Node starts a child by copying its own address space, which takes longer than most commands do. posix_spawn shares
// it instead.
import { constants as fileConstants } from "node:fs";
import { constants } from "node:os";
import { deferred } from "../base/async.ts";
import { unless } from "../base/errors.ts";
import { sealDescriptors } from "./libc.ts";
import { errnoError, native } from "./native.ts";

const posixSpawn = native("int posix_spawn(int *, const char *, void *, void *, const char **, const char **)");
const initActions = native("int posix_spawn_file_actions_init(void *)");
const destroyActions = native("int posix_spawn_file_actions_destroy(void *)");
const addDup = native("int posix_spawn_file_actions_adddup2(void *, int, int)");
const addOpen = native("int posix_spawn_file_actions_addopen(void *, int, const char *, int, int)");
const initAttributes = native("int posix_spawnattr_init(void *)");
const destroyAttributes = native("int posix_spawnattr_destroy(void *)");
const setFlags = native("int posix_spawnattr_setflags(void *, short)");
const setDefaultSignals = native("int posix_spawnattr_setsigdefault(void *, void *)");
const waitpid = native("int waitpid(int, int *, int)");

const POSIX_SPAWN_SETSIGDEF = 0x04;
const POSIX_SPAWN_SETSIGMASK = 0x08;
const POSIX_SPAWN_SETSID = process.platform === "darwin" ? 0x400 : 0x80;
const WNOHANG = 1;
const WUNTRACED = 2;
// The low bits of a wait status hold the signal that ended the child, or this mark of a stop.
const SIGNAL_BITS = 0x7f;
const STOPPED = 0x7f;
// Larger than these opaque structures are in any libc.
const OPAQUE_BYTES = 512;
const ALL_SIGNALS = Buffer.alloc(128).fill(0xff, 0, 8);

export interface Executable {
  file: string;
  argv: readonly string[];
  env: Record<string, string>;
  /** Each stream is a descriptor, or a path to open. On Linux a terminal that is opened so becomes the controlling one. */
  stdio: readonly (number | string)[];
  /** It inherits these under their own numbers. */
  descriptors?: readonly number[];
  /** It stays in this process's session and process group. */
  inSession?: boolean;
}

export function variableList(env: Record<string, string>): (string | null)[] {
  return [...Object.entries(env).map(([name, value]) => `${name}=${value}`), null];
}

/** Starts a program with no signal ignored or blocked, by default in a new session. The caller must `collect` it. */
export function spawnProgram({ file, argv, env, stdio, descriptors = [], inSession }: Executable): number {
  const attributes = Buffer.alloc(OPAQUE_BYTES);
  initAttributes(attributes);
  setFlags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | (inSession ? 0 : POSIX_SPAWN_SETSID));
  setDefaultSignals(attributes, ALL_SIGNALS);

  const actions = Buffer.alloc(OPAQUE_BYTES);
  initActions(actions);
  for (const [target, source] of stdio.entries()) {
    if (typeof source === "string") addOpen(actions, target, source, fileConstants.O_RDWR, 0);
    else addDup(actions, source, target);
  }
  for (const fd of descriptors) addDup(actions, fd, fd);

  const pids = new Int32Array(1);
  const errno = posixSpawn(pids, file, actions, attributes, [...argv, null], variableList(env));
  destroyActions(actions);
  destroyAttributes(attributes);
  if (errno !== 0) throw errnoError(errno, `${file} could not be started`);
  return pids[0] ?? 0;
}

/** Its `code` is the status that a shell gives. */
type Collected = { pid: number; code: number } | "running" | "no_child";

function waitFor(pid: number, options: number): Collected | "stopped" {
  const status = new Int32Array(1);
  const ended = unless(["ECHILD"], () => waitpid(pid, status, options));
  if (ended === undefined) return "no_child";
  if (ended === 0) return "running";
  const [word = 0] = status;
  const signal = word & SIGNAL_BITS;
  if (signal === STOPPED) return "stopped";
  return { pid: ended, code: signal ? 128 + signal : (word >> 8) & 0xff };
}

/** Collects an ended child: `pid`, or any for -1. */
export function collect(pid: number): Collected {
  const state = waitFor(pid, WNOHANG);
  // A child that asked to be traced reports its stops unasked.
  return state === "stopped" ? "running" : state;
}

/** As `collect`, and it tells once of each time that the child has stopped. */
export function collectOrStopped(pid: number): Collected | "stopped" {
  return waitFor(pid, WNOHANG | WUNTRACED);
}

export interface SpawnedChild {
  pid: number;
  /** Its status, as a shell gives it. */
  exited: Promise<number>;
  /** Ends its process group, unless it has ended. */
  kill(): void;
}

const waiting = new Map<number, (code: number) => void>();
let keepAlive: NodeJS.Timeout | undefined;

function collectEnded(): void {
  for (const [pid, resolve] of waiting) {
    const ended = collect(pid);
    if (ended === "running") continue;
    waiting.delete(pid);
    resolve(ended === "no_child" ? 128 + constants.signals.SIGKILL : ended.code);
  }
  if (waiting.size === 0) keepAlive?.unref();
}

/** As `spawnProgram`, for a process that has other children too. */
export function spawnChild(program: Executable): SpawnedChild {
  if (!keepAlive) process.on("SIGCHLD", collectEnded);
  // A signal handler alone does not keep Node running.
  keepAlive ??= setInterval(() => {}, 2 ** 30).unref();
  sealDescriptors();
  const pid = spawnProgram(program);
  const exited = deferred<number>();
  waiting.set(pid, exited.resolve);
  keepAlive.ref();
  // Until it is collected, the number cannot come to mean another process.
  const kill = (): void => {
    if (waiting.has(pid)) unless(["ESRCH"], () => process.kill(-pid, "SIGKILL"));
  };
  return { pid, exited: exited.promise, kill };
}
