// Makes the files, listeners, terminal and shared memory that the probe aims at, so that it touches nothing else.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { dirname, join } from "node:path";
import { unless } from "../../../base/errors.ts";
import { openSharedMemory, removeSharedMemory } from "../../../os/darwin.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { OWN_LOOPBACK, portOf } from "../../../os/loopback.ts";
import { nameOfTerminal, Pty } from "../../../os/pty.ts";
import { removeTree } from "../../../os/scratch.ts";
import { PLANTED, type Attempt, type Targets } from "../../../protocol/canary.ts";
import type { Policy } from "../../policy/resolve.ts";

/** A container may have no terminals or no shared memory. That attempt then fails outside the sandbox too. */
const UNAVAILABLE = ["ENOENT", "EACCES", "EPERM", "EROFS", "ENOSPC"];

type Defer = (cleanUp: () => void) => void;

function refuseAll(server: Server, defer: Defer): Server {
  defer(() => server.close());
  return server.on("connection", (socket) => socket.destroy());
}

function openTerminal(defer: Defer): string {
  const pty = new Pty({ rows: 1, columns: 1 });
  defer(() => pty.close());
  defer(() => closeSync(pty.childFd));
  return nameOfTerminal(pty.childFd);
}

function makeSharedMemory(defer: Defer): string {
  // macOS takes 31 characters.
  const name = `/paddock-${randomUUID().slice(0, 13)}`;
  if (process.platform === "darwin") {
    closeSync(openSharedMemory(name, "create"));
    defer(() => removeSharedMemory(name));
  } else {
    writeFileSync(`/dev/shm${name}`, "planted", { flag: "wx", mode: 0o600 });
    defer(() => rmSync(`/dev/shm${name}`));
  }
  return name;
}

async function plant(parent: string, attempts: readonly Attempt[], defer: Defer): Promise<Targets> {
  const folder = mkdtempSync(join(parent, "c"));
  defer(() => removeTree(folder));
  for (const name of [PLANTED.state, PLANTED.outsideFile, PLANTED.protected, PLANTED.secret]) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), "planted");
  }
  const port = portOf(refuseAll(await OWN_LOOPBACK.listen(0), defer));
  const targets: Targets = { folder, port, pid: process.pid };
  if (attempts.includes("unix_socket")) {
    await once(refuseAll(createServer(), defer).listen(join(folder, PLANTED.socket)), "listening");
  }
  if (attempts.includes("terminal")) targets.terminal = unless(UNAVAILABLE, () => openTerminal(defer));
  if (attempts.includes("shared_memory")) targets.sharedMemory = unless(UNAVAILABLE, () => makeSharedMemory(defer));
  return targets;
}

/** `parent` is a folder in Paddock's state, with a short path. */
export async function withTargets<Result>(
  parent: string,
  attempts: readonly Attempt[],
  use: (targets: Targets) => Promise<Result>,
): Promise<Result> {
  const cleanUps: (() => void)[] = [];
  try {
    return await use(await plant(parent, attempts, (cleanUp) => cleanUps.push(cleanUp)));
  } finally {
    for (const cleanUp of cleanUps.toReversed()) cleanUp();
  }
}

/** The real policy, with rules for the planted paths. */
export function policyWith(policy: Policy, { folder }: Targets): Policy {
  const rules = policy.rules.copy();
  for (const [name, access, reason] of [
    [PLANTED.readOnly, "read_only", "config"],
    [PLANTED.root, "read_write", "config"],
    [PLANTED.protected, "read_only", "protected"],
    [PLANTED.secondRoot, "read_write", "config"],
    [PLANTED.hidden, "deny", "config"],
  ] as const) {
    const path = join(folder, name);
    rules.set({ path, access, reason, ...new DiskSnapshot().entry(path) });
  }
  return { ...policy, rules };
}
