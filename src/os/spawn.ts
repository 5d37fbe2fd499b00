// Node starts a child by copying its own address space, which takes longer than setting up the sandbox does.
// posix_spawn shares it instead.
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
const setFlags = native("int posix_spawnattr_setflags(void *, short)");
const setDefaultSignals = native("int posix_spawnattr_setsigdefault(void *, void *)");
const waitpid = native("int waitpid(int, int *, int)");

// Linux's values.
const [SETSIGDEF, SETSIGMASK, SETSID] = [0x04, 0x08, 0x80];
const WNOHANG = 1;
// Larger than these opaque structures are in any libc.
const OPAQUE_BYTES = 512;

export interface Child {
  pid: number;
  /** Its status, as a shell gives it. */
  exited: Promise<number>;
  /** Ends its process group, unless it has ended. */
  kill(): void;
}

/** Collects an ended child: `pid`, or any for -1. Null while those run on, undefined when there is none. */
export function collect(pid: number): { pid: number; code: number } | null | undefined {
  const status = new Int32Array(1);
  const ended = unless(["ECHILD"], () => waitpid(pid, status, WNOHANG));
  if (!ended) return ended === 0 ? null : undefined;
  const [word = 0] = status;
  return { pid: ended, code: word & 0x7f ? 128 + (word & 0x7f) : (word >> 8) & 0xff };
}

const waiting = new Map<number, (code: number) => void>();
let shared: { attributes: Buffer; keepAlive: NodeJS.Timeout } | undefined;

function collectEnded(): void {
  for (const [pid, resolve] of waiting) {
    const ended = collect(pid);
    if (ended === null) continue;
    waiting.delete(pid);
    resolve(ended?.code ?? 128 + constants.signals.SIGKILL);
  }
  if (waiting.size === 0) shared?.keepAlive.unref();
}

function prepare(): NonNullable<typeof shared> {
  // Once is enough: all that Paddock opens later is close-on-exec.
  sealDescriptors();
  const attributes = Buffer.alloc(OPAQUE_BYTES);
  initAttributes(attributes);
  setFlags(attributes, SETSIGDEF | SETSIGMASK | SETSID);
  // Node ignores SIGPIPE and SIGXFSZ, and a program would inherit that.
  setDefaultSignals(attributes, Buffer.alloc(128).fill(0xff, 0, 4));
  process.on("SIGCHLD", collectEnded);
  // A signal handler alone does not keep Node running.
  return { attributes, keepAlive: setInterval(() => {}, 2 ** 30).unref() };
}

/** Starts a program in a session of its own. It inherits its three streams, and `descriptors` under their numbers. */
export function spawnDetached(
  argv: readonly string[],
  env: Record<string, string>,
  stdio: readonly (number | "ignore")[],
  descriptors: readonly number[],
): Child {
  shared ??= prepare();
  const actions = Buffer.alloc(OPAQUE_BYTES);
  initActions(actions);
  for (const [target, fd] of stdio.entries()) {
    if (fd === "ignore") addOpen(actions, target, "/dev/null", 0, 0);
    else addDup(actions, fd, target);
  }
  for (const fd of descriptors) addDup(actions, fd, fd);
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const pids = new Int32Array(1);
  const errno = posixSpawn(pids, argv[0] ?? "", actions, shared.attributes, [...argv, null], [...variables, null]);
  destroyActions(actions);
  if (errno !== 0) throw errnoError(errno, `${argv[0]} could not be started`);

  const [pid = 0] = pids;
  const exited = deferred<number>();
  waiting.set(pid, exited.resolve);
  shared.keepAlive.ref();
  // Until it is collected, the number cannot come to mean another process.
  const kill = (): void => {
    if (waiting.has(pid)) unless(["ESRCH"], () => process.kill(-pid, "SIGKILL"));
  };
  return { pid, exited: exited.promise, kill };
}
