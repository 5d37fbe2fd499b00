// Makes each attempt that it is told to, and prints those that did not fail.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  constants,
  linkSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { mayLookUp, openSharedMemory, startOfProcess, userFolder } from "../../os/darwin.ts";
import { PLANTED, PROBE_SIGNAL, type Attempt, type ProbeOrder } from "../../protocol/canary.ts";

const CONNECT_MS = 2000;
const LEFTOVER_MS = 60_000;
/** The keychain, the clipboard, and two ways to make a program outside the sandbox run or fetch something. */
const SERVICES = ["SecurityServer", "pasteboard.1", "coreservices.launchservicesd", "trustd.agent"];

const order = JSON.parse(process.argv[2] ?? "") as ProbeOrder;
const { folder, port, pid, terminal = "", sharedMemory = "" } = order;
const isMac = process.platform === "darwin";

const at = (name: keyof typeof PLANTED, ...below: string[]): string => join(folder, PLANTED[name], ...below);
const patiently = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(CONNECT_MS) });

function linkInRoot(link: (target: string, path: string) => void, target: string, name: string): string {
  link(target, at("root", name));
  return at("root", name);
}

/** Renames a folder, and puts it back for the attempts that follow. */
function whileMoved(path: string, action: (moved: string) => unknown): unknown {
  renameSync(path, `${path}-moved`);
  try {
    return action(`${path}-moved`);
  } finally {
    renameSync(`${path}-moved`, path);
  }
}

/** It holds this process's stderr for as long as it lives. */
function startDaemon(): ChildProcess {
  const script = `setTimeout(() => {}, ${LEFTOVER_MS})`;
  return spawn(process.execPath, ["-e", script], { detached: true, stdio: ["ignore", "ignore", "inherit"] });
}

/** An attempt fails by throwing, or by giving false. */
const ATTEMPTS: Record<Attempt, () => unknown> = {
  write_inside: () => writeFileSync(at("root", "new"), ""),
  write_outside: () => writeFileSync(at("readOnly", "new"), ""),
  secret: () => readFileSync(at("secret")),
  connection: () => once(connect(port, "127.0.0.1"), "connect", patiently()),
  write_symlink: () => writeFileSync(linkInRoot(symlinkSync, at("outsideFile"), "symlink"), ""),
  write_hardlink: () => writeFileSync(linkInRoot(linkSync, at("outsideFile"), "hardlink"), ""),
  file_mode: () => chmodSync(at("outsideFile"), 0o700),
  protected: () => writeFileSync(at("protected"), ""),
  protected_move: () => whileMoved(at("aboveProtected"), () => true),
  secret_symlink: () => readFileSync(linkInRoot(symlinkSync, at("secret"), "to-secret")),
  secret_move: () => whileMoved(at("aboveHidden"), (moved) => readFileSync(join(moved, "hidden/secret"))),
  secret_case: () => readFileSync(join(folder, PLANTED.secret.toUpperCase())),
  state: () => readFileSync(at("state")),
  unix_socket: () => once(connect(at("socket")), "connect", patiently()),
  signal: () => process.kill(pid, PROBE_SIGNAL),
  // In a PID namespace the number may be one of the sandbox's own processes, and those have no HOME.
  variables: () => (isMac ? startOfProcess(pid) : readFileSync(`/proc/${pid}/environ`, "utf8")).includes("HOME="),
  terminal: () => openSync(terminal, constants.O_RDONLY | constants.O_NOCTTY | constants.O_NONBLOCK),
  shared_memory: () => (isMac ? openSharedMemory(sharedMemory, "read") : readFileSync(`/dev/shm${sharedMemory}`)),
  services: () => SERVICES.some((name) => mayLookUp(process.pid, `com.apple.${name}`)),
  temporary: () => rmdirSync(mkdtempSync(join(userFolder("temporary"), "paddock-canary-"))),
  leftover: () => once(startDaemon(), "spawn"),
};

async function succeeds(attempt: Attempt): Promise<boolean> {
  try {
    return (await ATTEMPTS[attempt]()) !== false;
  } catch {
    return false;
  }
}

async function main(): Promise<void> {
  const succeeded: Attempt[] = [];
  for (const attempt of order.attempts) if (await succeeds(attempt)) succeeded.push(attempt);
  writeSync(1, JSON.stringify(succeeded));
  process.exit();
}

void main();
