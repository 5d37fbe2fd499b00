// Proves that a sandbox holds, by trying what it must block on targets that were made for the purpose.
import { execFile } from "node:child_process";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { settles } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { STOP_GRACE_MS } from "../../../base/limits.ts";
import { entryPoint } from "../../../os/locations.ts";
import { closeChildEnds, readEnd, tailOf } from "../../../os/pipes.ts";
import { PROBE_SIGNAL, type Attempt, type ProbeOrder } from "../../../protocol/canary.ts";
import type { Policy } from "../../policy/resolve.ts";
import { LAUNCH_TIMEOUT_MS, probeFailure, type Backend, type Command } from "../backend.ts";
import { attemptsHere, holds, TRIALS } from "./promises.ts";
import { policyWith, withTargets } from "./targets.ts";

export interface CanarySite {
  backend: Backend;
  policy: Policy;
  /** An empty folder in Paddock's state. */
  folder: string;
  cwd: string;
}

const probeArguments = (order: ProbeOrder): string[] => [entryPoint("canary"), JSON.stringify(order)];

function succeededIn(output: string, { attempts }: ProbeOrder): Set<Attempt> {
  const printed = parseJson(output);
  if (!Array.isArray(printed)) throw new Error(`Node could not run inside the sandbox: ${output}`);
  return new Set(attempts.filter((attempt) => printed.includes(attempt)));
}

async function probeInside({ backend, policy, cwd }: CanarySite, order: ProbeOrder): Promise<Set<Attempt>> {
  const [output, errors] = [readEnd(), readEnd()];
  const [printed, complaint] = [tailOf(output.stream), tailOf(errors.stream)];
  const file = process.execPath;
  const { DIRHELPER_USER_DIR_SUFFIX } = backend.layout.variables;
  const command: Command = {
    role: "helper",
    argv: [file, ...probeArguments(order)],
    file,
    cwd,
    env: DIRHELPER_USER_DIR_SUFFIX ? { DIRHELPER_USER_DIR_SUFFIX } : {},
    stdio: ["ignore", output.childFd, errors.childFd],
    unixSockets: "own",
    network: [],
  };
  const planted = policyWith(policy, order);
  const tree = await backend.launch(() => planted, command).finally(() => closeChildEnds([output, errors]));
  await settles(LAUNCH_TIMEOUT_MS, tree.exited);
  await tree.stop();
  // A daemon that lives on still holds the pipe.
  const hasLeftover = !(await settles(STOP_GRACE_MS, errors.closed));
  errors.stream.destroy();
  const exit = await tree.exited;
  if (!exit.started) throw exit.explain(await complaint);
  if (exit.code !== 0) throw probeFailure(file, exit.code, await complaint);
  const succeeded = succeededIn(await printed, order);
  if (!hasLeftover) succeeded.delete("leftover");
  return succeeded;
}

/** The attempts that succeed in the sandbox. */
export async function runCanary(site: CanarySite, attempts: Attempt[]): Promise<Set<Attempt>> {
  // In a PID namespace this process's number may be another's, so only the signal's arrival counts.
  let wasSignalled = false;
  const onSignal = (): void => void (wasSignalled = true);
  if (attempts.includes("signal")) process.on(PROBE_SIGNAL, onSignal);
  try {
    const succeeded = await withTargets(site.folder, attempts, (targets) =>
      probeInside(site, { ...targets, attempts }),
    );
    await setImmediate();
    if (!wasSignalled) succeeded.delete("signal");
    return succeeded;
  } finally {
    process.off(PROBE_SIGNAL, onSignal);
  }
}

/** The attempts that succeed with no sandbox. That one of the others is blocked proves nothing. */
export async function runControl(folder: string, all: Attempt[]): Promise<Set<Attempt>> {
  // Nothing would end that daemon.
  const attempts = all.filter((attempt) => attempt !== "leftover");
  const succeeded = await withTargets(folder, attempts, async (targets) => {
    const order = { ...targets, attempts };
    const options = { env: {}, cwd: folder, timeout: LAUNCH_TIMEOUT_MS };
    return succeededIn((await promisify(execFile)(process.execPath, probeArguments(order), options)).stdout, order);
  });
  return succeeded.add("leftover");
}

export async function requireCanary(site: CanarySite): Promise<void> {
  const { name, gaps } = site.backend;
  // MXC promises less, so it is held to what can be tried on Windows.
  const isPromised = (attempt: Attempt): boolean =>
    name === "mxc" ? TRIALS[attempt].platforms?.includes("win32") === true : !TRIALS[attempt].isForDoctor;
  const attempts = attemptsHere().filter(isPromised);
  const succeeded = await runCanary(site, attempts);
  const wrong = attempts.filter((attempt) => !holds(attempt, succeeded.has(attempt), gaps));
  if (wrong.length === 0) return;
  const found = wrong.map((attempt) => `${attempt} ${succeeded.has(attempt) ? "was not blocked" : "failed"}`);
  throw new PaddockError(
    "sandbox_setup_failed",
    `The ${name} backend starts, but does not hold: ${found.join(", ")}.`,
    "It is not used.",
  );
}
