import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations, shortHash } from "../../src/os/locations.ts";
import { eventually, openSession } from "../support/agent.ts";
import { makeWorld, put, read } from "../support/world.ts";

/** A session whose bwrap waits until `release()`, and fails until `mend()`. */
async function withFailingStart(world) {
  const real = (await world.host("command -v bwrap")).stdout.trim();
  const [hold, broken, log] = ["hold", "broken", "log"].map((name) => put(join(world.outside, name), ""));
  const script = `#!/bin/sh
printf x >> ${log}
while [ -e ${hold} ]; do sleep 0.02; done
[ -e ${broken} ] || exec ${real} "$@"
echo "bwrap: setting up uid map: Permission denied" >&2; exit 1
`;
  put(join(world.outside, "bin/bwrap"), script, 0o755);
  const env = { PATH: `${world.outside}/bin:${world.env.PATH}` };
  const session = await openSession(world, ["-c", "sandbox.backend=bubblewrap"], { env });
  const runs = () => read(log).length;
  await eventually(runs);
  return { ...session, runs, release: () => rmSync(hold), mend: () => rmSync(broken) };
}

test("calls that wait on a start which fails get that failure, and a later call starts it in full", async () => {
  const world = makeWorld();
  const grants = [{ kind: "host", target: "remembered.test" }];
  const record = join(findLocations(world.env).state, "projects", `${shortHash(world.project)}.json`);
  put(record, JSON.stringify({ version: 1, folder: world.project, grants }));
  const { agent, screen, runs, release, mend } = await withFailingStart(world);

  const waiting = Promise.all([
    agent.sh("true"),
    agent.call("start_command", { shell: "true" }),
    agent.call("read_file", { path: "README.md" }),
    agent.call("write_file", { path: "new", content: "" }),
    agent.call("environment_info"),
    agent.call("request_access", { hosts: ["other.test"], reason: "to test" }),
  ]);
  // Calls arrive in order, and this one needs no sandbox.
  expect((await agent.call("poll_job", { job_id: "none" })).error.code).toBe("unknown_job");
  release();
  expect((await waiting).map(({ error }) => error?.code)).toEqual(Array(6).fill("sandbox_setup_failed"));

  // All of them together cost as many runs of bwrap as one call alone does.
  const shared = runs();
  expect((await agent.sh("true")).error.code).toBe("sandbox_setup_failed");
  expect(runs()).toBe(2 * shared);

  mend();
  expect(await agent.sh("rm README.md")).toMatchObject({ exit_code: 0, changed: ["README.md"] });
  expect(await screen.next("grant_changed")).toMatchObject({ target: "remembered.test", by: "remembered" });
});

test("a command that is stopped while the sandbox starts never runs", async () => {
  const world = makeWorld();
  const { agent, screen, release, mend } = await withFailingStart(world);
  const command = agent.sh("touch mark");
  await expect.poll(async () => (await agent.call("poll_job", { job_id: "job-1" })).status).toBe("running");
  const stopping = agent.call("stop_job", { job_id: "job-1" });
  await agent.call("poll_job", { job_id: "job-1" });
  mend();
  release();
  await stopping;
  expect(await command).toMatchObject({ status: "stopped", stdout: "" });
  await screen.next("sandbox_ready");
  expect([existsSync(world.path("mark")), screen.ofType("command_started")]).toEqual([false, []]);
});
