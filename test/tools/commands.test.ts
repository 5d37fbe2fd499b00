import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent, openSession } from "../support/agent.ts";
import { makeWorld, markedSleep, put } from "../support/world.ts";

const BUDGET = 48 * 1024;

test("a result has its fields in order, and a non-zero exit is no error", async () => {
  const world = makeWorld({ files: { "sub/x": "" } });
  const agent = await connectAgent(world);
  const result = await agent.raw("execute", { shell: "pwd; echo $A >&2; exit 3", cwd: "sub", env: { A: "a b" } });
  expect(result.isError).toBeFalsy();
  expect(result.content[0].text).toBe(
    JSON.stringify({
      status: "exited",
      exit_code: 3,
      job_id: "job-1",
      changed: [],
      stdout: `${world.path("sub")}\n`,
      stderr: "a b\n",
    }),
  );
  expect((await agent.sh("kill -SEGV $$")).exit_code).toBe(139);
  expect((await agent.call("execute", { command: ["printf", "%s|", "a b", "", "$HOME", "--args"] })).stdout).toBe(
    "a b||$HOME|--args|",
  );
});

test("a command that cannot start is a named error, and the timeline says that it never ran", async () => {
  const world = makeWorld({ files: { "plain.sh": "" } });
  put(world.path("crlf.sh"), "#!/bin/sh\r\n", 0o755);
  const { agent, screen } = await openSession(world);
  const code = async (tool, input) => (await agent.call(tool, input)).error.code;

  expect(await code("execute", { command: ["no-such-program"] })).toBe("command_not_found");
  expect(await code("start_command", { command: ["./plain.sh"] })).toBe("command_not_found");
  expect(await code("execute", { command: ["ls"], cwd: "missing" })).toBe("not_found");
  expect(await code("execute", { command: ["echo", "x".repeat(200_000)] })).toBe("too_large");
  expect(await code("execute", {})).toBe("invalid_argument");
  expect(await code("execute", { command: ["ls"], shell: "ls" })).toBe("invalid_argument");
  expect(screen.ofType("command_started")).toEqual([]);
  expect(await code("execute", { command: ["./crlf.sh"] })).toBe("command_not_found");
  await expect.poll(() => screen.ofType("command_failed").length).toBe(5);
  expect(await agent.sh("echo 'bwrap: execvp x: No such file or directory' >&2; exit 1")).toMatchObject({
    status: "exited",
    exit_code: 1,
  });
});

test("a program made in the private /tmp runs", async () => {
  const agent = await connectAgent(makeWorld());
  await agent.sh("mkdir /tmp/real && ln -s /tmp/real /tmp/link && cp $(type -P echo) /tmp/real/echo");
  expect((await agent.call("execute", { command: ["./echo", "hi"], cwd: "/tmp/link" })).stdout).toBe("hi\n");
});

test("a long command becomes a job, whose output is read as it comes", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const first = await agent.sh(
    "until [ -e a ]; do sleep 0.02; done; echo one; until [ -e b ]; do sleep 0.02; done; echo two",
    { wait_seconds: 0.1 },
  );
  expect(first).toEqual({ status: "running", job_id: "job-1", stdout: "", stderr: "" });
  const { job_id } = first;
  put(world.path("a"), "");
  expect(await agent.call("poll_job", { job_id, until: "one" })).toMatchObject({ status: "running", stdout: "one\n" });
  put(world.path("b"), "");
  expect(await agent.call("poll_job", { job_id, wait_seconds: 20 })).toMatchObject({
    status: "exited",
    exit_code: 0,
    stdout: "two\n",
  });
  expect((await agent.call("poll_job", { job_id })).stdout).toBe("");
  expect((await agent.call("poll_job", { job_id, stdout_offset: 0 })).stdout).toBe("one\ntwo\n");
  expect((await agent.call("poll_job", { job_id: "job-99" })).error.code).toBe("unknown_job");
});

test("stopping and timing out end the whole tree, also one that ignores SIGTERM", async () => {
  const agent = await connectAgent(makeWorld());
  const sleep = markedSleep();
  const { job_id } = await agent.call("start_command", {
    shell: `trap '' TERM; setsid ${sleep.script} & (${sleep.script} &); wait`,
  });
  await expect.poll(sleep.running).toBe(2);
  await agent.call("stop_job", { job_id });
  expect(sleep.running()).toBe(0);
  expect(await agent.call("poll_job", { job_id })).toMatchObject({ status: "stopped", exit_code: 137 });

  const late = await agent.sh(`trap 'echo tidied; exit 9' TERM; ${sleep.script} & wait`, { timeout_seconds: 1 });
  expect(late).toMatchObject({ status: "timed_out", exit_code: 9, stdout: "tidied\n" });
  expect(sleep.running()).toBe(0);
});

test("30 KiB of coloured emoji on each stream fit the budget, with no split character", async () => {
  const agent = await connectAgent(makeWorld());
  const text = await agent.text("execute", {
    shell: String.raw`node -e 'const s = "\x1b[31m🐎\x1b[0m".repeat(2400); console.log("A" + s + "Z"); console.error(s); process.exitCode = 3'`,
    raw: true,
  });
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(BUDGET);
  expect(Buffer.byteLength(text)).toBeGreaterThan(BUDGET * 0.9);
  expect(text).not.toContain("\ufffd");
  expect(JSON.parse(text)).toMatchObject({ exit_code: 3, stdout: expect.stringMatching(/^A.*bytes left out.*Z\n$/s) });
});

test("output that is not UTF-8 is replaced, and a split character waits for its rest", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  expect((await agent.sh(String.raw`printf 'a\xffb\xf0\x9f'`)).stdout).toBe("a\ufffdb\ufffd");
  const { job_id } = await agent.call("start_command", {
    shell: String.raw`printf 'go\xf0\x9f'; until [ -e more ]; do sleep 0.02; done; printf '\x90\x8e'`,
  });
  expect((await agent.call("poll_job", { job_id, until: "go" })).stdout).toBe("go");
  put(world.path("more"), "");
  expect((await agent.call("poll_job", { job_id, wait_seconds: 10 })).stdout).toBe("🐎");
});

test("what a result leaves out can be read from the offsets that it gives", async () => {
  const agent = await connectAgent(makeWorld());
  let page = await agent.sh("seq 50000");
  let whole = "";
  while (page.stdout_omitted) {
    whole += page.stdout.replace(/\n\[\d+ bytes left out.*/s, "");
    page = await agent.call("poll_job", { job_id: page.job_id, stdout_offset: page.stdout_omitted.offset });
  }
  expect(whole + page.stdout).toBe(Array.from({ length: 50_000 }, (_, index) => `${index + 1}\n`).join(""));
});

test("past 256 MiB the middle of the output is dropped, and the job runs on", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const result = await agent.sh("echo first; yes | head -c 400M; echo last");
  expect(result).toMatchObject({ exit_code: 0, stdout: expect.stringMatching(/^first\n.*last\n$/s) });
  const kept = Number.parseInt((await world.host(`du -sm ${join(world.home, ".local/state")}`)).stdout);
  expect(kept).toBeLessThanOrEqual(257);
  expect((await agent.call("poll_job", { job_id: result.job_id, stdout_offset: 100 * 2 ** 20 })).stdout).toMatch(
    /^\[\d+ bytes were not kept\]\ny\n/,
  );
});

test("the 65th running job is refused", async () => {
  const agent = await connectAgent(makeWorld());
  const jobs = await Promise.all(
    Array.from({ length: 65 }, () => agent.call("start_command", { command: ["sleep", "60"] })),
  );
  expect(jobs.filter((job) => job.error).map((job) => job.error.code)).toEqual(["limit_exceeded"]);
  await agent.call("stop_job", { job_id: "job-1" });
  expect((await agent.sh("true")).exit_code).toBe(0);
});
