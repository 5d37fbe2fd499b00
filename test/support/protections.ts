// Attempts on protected paths. Each is also made with no sandbox, so that no test passes because its attempt was broken.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { put } from "./world.ts";

/** Runs a script of the test's setup with no sandbox. */
export async function onHost(world, script, options = {}) {
  const result = await world.host(`set -e\n${script}`, options);
  expect(result.code, `${script}\n${result.stderr}`).toBe(0);
  return result.stdout;
}

/** Runs a command that must work. */
export async function works(agent, script, input = {}) {
  const result = await agent.sh(`set -e\n${script}`, input);
  expect(result, `${script}\n${JSON.stringify(result)}`).toMatchObject({ status: "exited", exit_code: 0 });
  return result;
}

/** One script that tries each of `attempts`, and prints its status. */
export const tryEach = (attempts) => attempts.map((attempt) => `(${attempt}) >/dev/null 2>&1; echo $?`).join("\n");

/** The attempts that succeeded, by what `tryEach` printed. */
export function succeeded(attempts, result) {
  const statuses = result.stdout?.trimEnd().split("\n");
  expect(statuses, JSON.stringify(result)).toEqual(attempts.map(() => expect.stringMatching(/^\d+$/)));
  return attempts.filter((_, index) => statuses[index] === "0");
}

export async function expectRefused(world, agent, attempts, input = {}) {
  expect(succeeded(attempts, await agent.sh(tryEach(attempts), input))).toEqual([]);
  expect(succeeded(attempts, await world.host(tryEach(attempts), input))).toEqual(attempts);
}

export const append = (path) => `echo '#' >> ${path}`;
export const create = (path) => `mkdir -p "$(dirname ${path})" && echo '#' > ${path}`;
export const moveAway = (path) => `mv ${path} ${path}.moved && mv ${path}.moved ${path}`;

/** A script that makes a repository with one commit. */
export const newRepository = (path) =>
  `git init -q ${path} && echo text > ${path}/file && git -C ${path} add -A && git -C ${path} commit -qm start`;

export const addSubmodule = (origin, path) =>
  `git -c protocol.file.allow=always submodule -q add ${origin} ${path} && git commit -qm submodule`;

const markOf = (world) => join(world.outside, "it-ran");

/** A script that makes `git status` run a program, by way of a configuration file. */
export const plant = (world, config) => `printf '[core]\\nfsmonitor = "touch ${markOf(world)} #"\\n' >> ${config}`;

/** Whether the person's `git status` runs the planted program. */
export async function gitRunsPlanted(world, cwd = world.project) {
  rmSync(markOf(world), { force: true });
  await world.host("git status", { cwd });
  return existsSync(markOf(world));
}

/** `script` gets its program run by the person's git when it has no sandbox, and not when it has. */
export async function expectNotPlanted(world, agent, script, cwd = world.project) {
  expect(await agent.sh(script), script).toMatchObject({ status: "exited" });
  expect(await gitRunsPlanted(world, cwd), script).toBe(false);
  await onHost(world, script);
  expect(await gitRunsPlanted(world, cwd), `with no sandbox: ${script}`).toBe(true);
}

export async function grant(screen, path) {
  screen.type(`/permission allow ${path}`);
  await screen.next("grant_changed", ({ action }) => action === "granted");
}

export const flagOf = (screen, path) => screen.next("protected_path_changed", (event) => event.path === path);

/** Starts a job that stays, and runs each script that it is given. */
export async function startJob(world, agent, input = {}) {
  const orders = mkdtempSync(join(world.root, "orders-"));
  const loop = `for ((n = 1; ; n++)); do
    until test -e ${orders}/$n.go; do sleep 0.02; done
    bash ${orders}/$n.sh 2>/dev/null; echo "done $n"
  done`;
  const { job_id, status } = await agent.sh(loop, { wait_seconds: 0, ...input });
  expect(status).toBe("running");
  let count = 0;
  async function sh(script) {
    count++;
    put(join(orders, `${count}.sh`), script);
    put(join(orders, `${count}.go`), "");
    const end = `done ${count}\n`;
    let stdout = "";
    while (!stdout.endsWith(end)) {
      const polled = await agent.call("poll_job", { job_id, until: `done ${count}`, wait_seconds: 1 });
      expect(polled, JSON.stringify(polled)).toMatchObject({ status: "running" });
      stdout += polled.stdout ?? "";
    }
    return { status: "exited", stdout: stdout.slice(0, -end.length) };
  }
  await sh("true");
  return { sh, stop: () => agent.call("stop_job", { job_id }) };
}
