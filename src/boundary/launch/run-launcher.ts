import { spawn, type SpawnOptions } from "node:child_process";
import { deferred } from "../../base/async.ts";
import { LAUNCHER_ENVIRONMENT } from "./launchers.ts";

export interface LauncherResult {
  ok: boolean;
  /** Both streams, or why it did not run. */
  output: string;
}

const TIMEOUT_MS = 5000;

/** Runs a short helper outside the sandbox, with a fixed environment and a time limit. */
export function runLauncher(
  [program = "", ...args]: readonly string[],
  options: Pick<SpawnOptions, "env" | "cwd"> = {},
): Promise<LauncherResult> {
  const child = spawn(program, args, {
    cwd: "/",
    env: LAUNCHER_ENVIRONMENT,
    ...options,
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const result = deferred<LauncherResult>();
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding("utf8").on("data", (text: string) => (output += text));
  const timer = setTimeout(() => {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    child.stdout?.destroy();
    child.stderr?.destroy();
    output += `\n${program} did not answer within ${TIMEOUT_MS / 1000} seconds`;
  }, TIMEOUT_MS);
  child.on("error", (error) => (output += error.message));
  child.on("close", (code) => {
    clearTimeout(timer);
    result.resolve({ ok: code === 0, output });
  });
  return result.promise;
}
