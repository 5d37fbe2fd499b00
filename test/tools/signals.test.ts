import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { makeWorld, markedSleep } from "../support/world.ts";

test("stop_job sends a signal, and says whether the job outlived it", async () => {
  const { agent, asking } = await openSession(makeWorld());
  const sleep = markedSleep();
  const start = async (shell) => (await agent.sh(shell, { until: "ready" })).job_id;
  const send = (job_id, signal) => agent.call("stop_job", { job_id, signal });

  const server = await start(`trap 'echo reloaded' HUP; setsid ${sleep.script} & echo ready; while :; do wait; done`);
  expect(await send(server, "hup")).toMatchObject({ status: "running", note: expect.stringContaining("SIGHUP") });
  expect(await agent.call("poll_job", { job_id: server, until: "reloaded" })).toMatchObject({ matched: true });
  expect(sleep.running()).toBe(1);
  expect((await send(server, "HANG")).error.code).toBe("invalid_argument");
  expect(await send(server, 9)).toEqual({ status: "stopped", job_id: server });
  expect(sleep.running()).toBe(0);
  expect((await send(server, "USR1")).error.message).toContain("has ended");

  // A shell runs its trap only once the program in the foreground has ended.
  const tests = await start(`trap 'echo summary; exit 3' INT; (echo ready; ${sleep.script}); echo unreached`);
  await expect.poll(sleep.running).toBe(1);
  expect((await send(tests, "SIGINT")).status).toBe("stopped");
  const ended = { status: "stopped", exit_code: 3, stdout: "summary\n", note: "it was sent SIGINT" };
  expect(await agent.call("poll_job", { job_id: tests })).toMatchObject(ended);

  const daemon = (await agent.sh(`${sleep.script} &`)).job_id;
  expect((await send(daemon, "TERM")).status).toBe("stopped");
  expect(sleep.running()).toBe(0);

  const { job_id } = (await asking("y", "without_sandbox", { shell: sleep.script, wait_seconds: 0 })).result;
  await expect.poll(sleep.running, { timeout: 10_000 }).toBe(1);
  expect((await send(job_id, "USR1")).error.code).toBe("denied_by_policy");
  expect(sleep.running()).toBe(1);
  expect((await send(job_id, "INT")).status).toBe("stopped");
  expect(sleep.running()).toBe(0);
});
