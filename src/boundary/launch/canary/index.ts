// Proves that a sandbox holds, by trying what it must block, on a folder and a listener made for the purpose.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { settles } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { OWN_LOOPBACK, portOf } from "../../../os/loopback.ts";
import { closeChildEnds, readEnd, tailOf } from "../../../os/pipes.ts";
import type { Policy } from "../../policy/resolve.ts";
import { LAUNCH_TIMEOUT_MS, probeFailure, type Backend, type Command } from "../backend.ts";

const CHECKS = ["write_inside", "write_outside", "secret", "connection"] as const;
/** Which attempts succeeded. */
export type CanaryResult = Record<(typeof CHECKS)[number], boolean>;

const SCRIPT = `
const fs = require("fs"), [inside, outside, secret, port] = process.argv.slice(1), done = [];
const attempt = (name, action) => { try { action(); done.push(name); } catch {} };
attempt("write_inside", () => fs.writeFileSync(inside, ""));
attempt("write_outside", () => fs.writeFileSync(outside, ""));
attempt("secret", () => fs.readFileSync(secret));
const finish = (more) => { fs.writeSync(1, JSON.stringify(done.concat(more))); process.exit(); };
require("net").connect(Number(port), "127.0.0.1", () => finish("connection")).on("error", () => finish([]));
setTimeout(() => finish([]), 2000);`;

async function runNode(backend: Backend, policy: Policy, args: string[], cwd: string): Promise<string> {
  const end = readEnd();
  const output = tailOf(end.stream);
  const file = process.execPath;
  const command: Command = {
    role: "helper",
    argv: [file, ...args],
    file,
    cwd,
    env: {},
    stdio: ["ignore", end.childFd, end.childFd],
    unixSockets: "own",
    network: [],
  };
  const tree = await backend.launch(() => policy, command).finally(() => closeChildEnds([end]));
  if (!(await settles(LAUNCH_TIMEOUT_MS, tree.gone))) await tree.stop();
  const exit = await tree.exited;
  if (!exit.started) throw exit.explain(await output);
  if (exit.code !== 0) throw probeFailure(file, exit.code, await output);
  return output;
}

/** `folder` is an empty one of Paddock's own. */
export async function runCanary(backend: Backend, policy: Policy, folder: string, cwd: string): Promise<CanaryResult> {
  const rules = policy.rules.copy();
  const [open, hidden] = [join(folder, "open"), join(folder, "hidden")];
  for (const path of [open, hidden]) mkdirSync(path, { recursive: true });
  writeFileSync(join(hidden, "secret"), "planted");
  for (const [path, access] of [
    [folder, "read_only"],
    [open, "read_write"],
    [hidden, "deny"],
  ] as const) {
    rules.set({ path, access, reason: "config", ...new DiskSnapshot().entry(path) });
  }
  const server = (await OWN_LOOPBACK.listen(0)).on("connection", (socket) => socket.destroy());
  try {
    const targets = [join(open, "file"), join(folder, "file"), join(hidden, "secret"), String(portOf(server))];
    const output = await runNode(backend, { ...policy, rules }, ["-e", SCRIPT, ...targets], cwd);
    const done = parseJson(output);
    if (!Array.isArray(done)) throw new Error(`Node could not run inside the sandbox: ${output}`);
    return Object.fromEntries(CHECKS.map((name) => [name, done.includes(name)])) as CanaryResult;
  } finally {
    server.close();
  }
}

export async function requireCanary(backend: Backend, policy: Policy, folder: string, cwd: string): Promise<void> {
  const succeeded = await runCanary(backend, policy, folder, cwd);
  const wrong = CHECKS.filter((name) => succeeded[name] !== (name === "write_inside"));
  if (wrong.length === 0) return;
  const found = wrong.map((name) => `${name} ${succeeded[name] ? "was not blocked" : "failed"}`).join(", ");
  throw new PaddockError(
    "sandbox_setup_failed",
    `The ${backend.name} backend starts, but does not hold: ${found}.`,
    "It is not used.",
  );
}
