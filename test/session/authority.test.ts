// What tools and jobs are handed cannot run, outside the sandbox, anything that the person did not see.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Approvals } from "../../src/boundary/authority/approvals.ts";
import { requestUnconfined } from "../../src/boundary/authority/unconfined.ts";
import { spawnDirect } from "../../src/boundary/launch/direct/index.ts";
import { defaultSettings } from "../../src/boundary/policy/settings.ts";
import { reportTo } from "../../src/session/activity.ts";
import { Jobs } from "../../src/session/jobs/jobs.ts";
import { adoptProcesses } from "../../src/session/jobs/start.ts";
import { Timeline } from "../../src/session/timeline.ts";
import { makeWorld, markedSleep, names, read } from "../support/world.ts";

// The programs that a launch starts are the built ones.
vi.mock(import("../../src/os/locations.ts"), async (original) => ({
  ...(await original()),
  entryPoint: (name) => join(import.meta.dirname, "../../dist", `${name}.js`),
}));

function ask(world, request) {
  const timeline = new Timeline();
  const events = [];
  timeline.subscribe((event) => events.push(event));
  const approvals = new Approvals(timeline);
  const sandbox = { launchers: { find: () => undefined }, writableRoots: () => [] };
  const settings = defaultSettings("agent");
  const credentials = { replacements: () => [] };
  const options = {
    cwd: world.outside,
    home: world.home,
    inherited: world.env,
    settings,
    approvals,
    sandbox,
    credentials,
  };
  const launch = requestUnconfined(options, request, "pipe");
  return {
    launch,
    start: () => launch.start({ name: "job-1", onOutput() {}, onRevoked() {} }),
    answer: (decision) => {
      approvals.resolve(events[0].approval_id, { decision, by: "screen" });
      return launch.request.outcome;
    },
  };
}

test("a command outside starts only after a yes, once, and as it was shown", async () => {
  const world = makeWorld();
  const request = { command: ["sh", "-c", 'cat > "$NAME"'], env: { NAME: "shown" }, stdin: "shown" };
  const { launch, start, answer } = ask(world, request);
  await expect(start()).rejects.toThrow("has not allowed");

  request.command[2] = launch.command.argv[2] = "touch swapped";
  request.env.NAME = launch.command.env.NAME = "swapped";
  request.stdin = launch.command.stdin = "swapped";
  expect(await answer("allowed")).toBe("allowed");
  const { tree, streams } = await start();
  expect(() => streams.send("more", false)).toThrow("only what the person saw");
  await tree.gone;
  streams.close();
  expect([names(world.outside), read(join(world.outside, "shown"))]).toEqual([["shown"], "shown"]);
  await expect(start()).rejects.toThrow("has not allowed");
});

test.each(["denied", "expired", "withdrawn"])("a command whose request was %s cannot be started", async (decision) => {
  const { start, answer } = ask(makeWorld(), { command: ["true"] });
  await Promise.allSettled([answer(decision)]);
  await expect(start()).rejects.toThrow("has not allowed");
});

test("a tool cannot put a question, an answer or a grant on the timeline", () => {
  const report = reportTo(new Timeline());
  for (const type of ["approval_requested", "approval_resolved", "grant_changed", "mode_changed"]) {
    expect(() => report({ type })).toThrow(type);
  }
});

test("processes that no call started become a job, which can be stopped", async () => {
  const world = makeWorld();
  const sleep = markedSleep();
  const argv = ["sh", "-c", sleep.script];
  const tree = await spawnDirect({
    argv,
    file: "/bin/sh",
    cwd: world.project,
    env: world.env,
    stdio: ["ignore", 2, 2],
  });
  const jobs = new Jobs(world.outside, () => {});
  const events = [];
  const services = { jobs, report: (event) => events.push(event), ready() {}, trackChanges: () => () => {} };
  const job = adoptProcesses(tree, "stray processes", world.project, services);
  await expect.poll(sleep.running).toBe(1);
  expect(jobs.live().map(({ label, status }) => [label, status])).toEqual([["stray processes", "running"]]);

  await job.stop();
  expect([sleep.running(), job.status, jobs.live()]).toEqual([0, "stopped", []]);
  expect(events.map(({ type }) => type)).toEqual(["command_started", "command_finished"]);
});
