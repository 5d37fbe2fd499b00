import { existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Approvals } from "../../src/boundary/authority/approvals.ts";
import { Timeline } from "../../src/session/timeline.ts";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, eventually, openSession, pastGuard, screenOf } from "../support/agent.ts";
import { makeWorld, markedSleep, put, read } from "../support/world.ts";

test("y runs a command outside the sandbox once, and the request shows all that takes effect", async () => {
  const world = makeWorld();
  const { asking } = await openSession(world);
  const input = {
    command: ["sh", "-c", 'cat > "$NAME"'],
    cwd: "../outside",
    env: { NAME: "a file" },
    stdin: "text",
    reason: "to save it",
  };
  const { result, request } = await asking("y", "without_sandbox", input);

  expect(result).toMatchObject({ status: "exited", exit_code: 0 });
  expect(read(join(world.outside, "a file"))).toBe("text");
  expect(Object.fromEntries(request.details.map(({ label, value }) => [label, value]))).toEqual({
    command: `sh -c 'cat > "$NAME"'`,
    program: (await world.host("realpath $(command -v sh)")).stdout.trim(),
    folder: world.outside,
    env: "NAME='a file'",
    stdin: "text",
    reason: "to save it",
  });
  expect((await asking("n", "without_sandbox", input)).result.error.code).toBe("denied_by_user");
});

test("Enter denies, `n REASON` tells the agent why, and `a` approves no command", async () => {
  const world = makeWorld();
  const { agent, screen, asking } = await openSession(world);
  const input = { shell: "touch ../outside/mark" };
  expect((await asking("", "without_sandbox", input)).result.error.code).toBe("denied_by_user");
  expect((await asking("n use the test database", "without_sandbox", input)).result.error.message).toContain(
    "use the test database",
  );

  const { job_id } = await agent.call("without_sandbox", { ...input, wait_seconds: 0 });
  await pastGuard();
  for (const line of ["a", "yes please", "yy"]) {
    screen.type(line);
    expect((await screen.next("reply")).ok).toBe(false);
  }
  expect((await agent.call("poll_job", { job_id })).status).toBe("awaiting_approval");
  expect(existsSync(join(world.outside, "mark"))).toBe(false);
});

test("an answer typed ahead, or begun before the request, approves nothing", async () => {
  const { agent, screen } = await openSession(makeWorld());
  screen.type("y");
  expect((await screen.next("reply")).lines).toEqual(["No request is waiting."]);
  screen.child.stdin.write("y");
  const ask = () => agent.call("without_sandbox", { command: ["true"], wait_seconds: 0 });
  const [first, second] = [await ask(), await ask()];
  await pastGuard();
  screen.type("");
  expect((await screen.next("reply")).lines[0]).toContain("dropped");

  screen.type("y\ny");
  expect((await screen.next("reply")).lines[0]).toContain("dropped");
  expect((await agent.call("poll_job", { job_id: first.job_id, wait_seconds: 10 })).status).toBe("exited");
  expect((await agent.call("poll_job", { job_id: second.job_id })).status).toBe("awaiting_approval");
});

test("a request is withdrawn when its call is cancelled, or its job stopped", async () => {
  const { agent, screen } = await openSession(makeWorld());
  const controller = new AbortController();
  const cancelled = agent
    .call("without_sandbox", { command: ["true"] }, { signal: controller.signal })
    .catch(() => "cancelled");
  await screen.next("approval_requested");
  controller.abort();
  expect([await cancelled, (await screen.next("approval_resolved")).decision]).toEqual(["cancelled", "withdrawn"]);

  const { job_id } = await agent.call("without_sandbox", { command: ["true"], wait_seconds: 0 });
  await agent.call("stop_job", { job_id });
  expect((await screen.next("approval_resolved")).decision).toBe("withdrawn");
  expect((await agent.call("poll_job", { job_id })).status).toBe("stopped");
  expect(screen.ofType("command_started")).toEqual([]);
});

test("a request that nobody answers for 10 minutes is denied", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const settled = vi.fn();
  void new Approvals(new Timeline())
    .ask({ kind: "command", title: "", details: [], warnings: [] })
    .resolution.then(settled);
  await vi.advanceTimersByTimeAsync(599_000);
  expect(settled).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1000);
  expect(settled).toHaveBeenCalledWith({ decision: "expired", by: "timeout" });
});

test("with no screen a request comes back at once, notifies the desktop, and is answered through attach", async () => {
  const world = makeWorld();
  const notified = join(world.outside, "notified");
  put(
    join(world.outside, "bin/notify-send"),
    `#!/bin/sh\necho "$@" > ${notified}.new && mv ${notified}.new ${notified}\n`,
    0o755,
  );
  const agent = await connectAgent(world, undefined, { env: { PATH: `${world.outside}/bin:${world.env.PATH}` } });
  const { id } = await agent.call("session_info");

  const waiting = await agent.call("without_sandbox", { shell: "echo outside" });
  expect(waiting).toMatchObject({ status: "awaiting_approval", hint: expect.stringContaining(`paddock attach ${id}`) });
  await eventually(() => existsSync(notified));
  expect(read(notified)).toContain(`paddock attach ${id}`);

  await screenOf(world.paddock(["attach", id, "--json"])).answer("y");
  expect(await agent.call("poll_job", { job_id: waiting.job_id, wait_seconds: 10 })).toMatchObject({
    exit_code: 0,
    stdout: "outside\n",
  });
});

test("a request too long to show, and a 33rd open one, are refused", async () => {
  const agent = await connectAgent(makeWorld());
  for (const input of [{ shell: `true${" ".repeat(9000)}; false` }, { command: ["cat"], stdin: "\n".repeat(200) }]) {
    expect((await agent.call("without_sandbox", input)).error.code).toBe("too_large");
  }
  const results = await Promise.all(
    Array.from({ length: 33 }, () => agent.call("without_sandbox", { command: ["true"] })),
  );
  expect(results.filter((result) => result.error).map((result) => result.error.code)).toEqual(["limit_exceeded"]);
});

test("a folder that is swapped while its request is open is not entered", async () => {
  const world = makeWorld({ files: { "build/x": "" } });
  const { agent, screen } = await openSession(world);
  const { job_id } = await agent.call("without_sandbox", { command: ["touch", "mark"], cwd: "build", wait_seconds: 0 });
  renameSync(world.path("build"), world.path("old"));
  symlinkSync(world.outside, world.path("build"));
  await screen.answer("y");
  expect((await agent.call("poll_job", { job_id, wait_seconds: 10 })).error.code).toBe("denied_by_policy");
  expect(existsSync(join(world.outside, "mark"))).toBe(false);
});

test("yolo skips prompts and keeps the sandbox, until ask", async () => {
  const { agent, screen } = await openSession(makeWorld());
  screen.type("/permission yolo");
  await screen.next("mode_changed");
  expect((await agent.call("without_sandbox", { shell: "touch ../outside/x" })).exit_code).toBe(0);
  expect((await agent.sh("touch ../outside/y")).exit_code).toBe(1);
  screen.type("/permission ask");
  await screen.next("mode_changed");
  expect((await agent.call("without_sandbox", { shell: "true", wait_seconds: 0 })).status).toBe("awaiting_approval");
});

test("allow adds a writable root, and revoke stops the jobs that had it", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  const [before, during] = [markedSleep(), markedSleep()];
  const write = async () => (await agent.call("write_file", { path: "../outside/file", content: "x" })).error?.code;
  await agent.call("start_command", { shell: before.script });
  expect(await write()).toBe("denied_by_policy");

  screen.type("/permission allow ../outside");
  await screen.next("grant_changed");
  expect(await write()).toBeUndefined();
  expect((await agent.sh("cd ../outside && touch more && ! touch .claude/x")).exit_code).toBe(0);
  expect((await agent.call("session_info")).permitted_directories).toEqual([world.project, world.outside]);
  const { job_id } = await agent.call("start_command", { shell: during.script });
  await expect.poll(during.running).toBe(1);

  screen.type(`/permission revoke ${world.outside}`);
  await screen.next("grant_changed");
  // The grant reached the job that was already running, so that one had it too.
  expect([before.running(), during.running(), await write()]).toEqual([0, 0, "denied_by_policy"]);
  expect(await agent.call("poll_job", { job_id, wait_seconds: 5 })).toMatchObject({
    status: "stopped",
    note: expect.stringContaining("revoked"),
  });

  const { state, runtime } = findLocations(world.env);
  for (const [line, reply] of [
    ["revoke .", "cannot be revoked"],
    ["allow missing", "not a folder"],
    [`allow ${state}`, "Paddock's own"],
    [`allow ${runtime}`, "Paddock's own"],
  ]) {
    screen.type(`/permission ${line}`);
    expect((await screen.next("reply")).lines[0]).toContain(reply);
  }
});

test("allowing the home folder leaves secrets and Paddock's state closed", async () => {
  const world = makeWorld();
  put(join(world.home, ".ssh/id"), "PLANTED");
  const { agent, screen } = await openSession(world);
  screen.type("/permission allow ~");
  await screen.next("grant_changed");
  expect((await agent.sh("touch ~/new")).exit_code).toBe(0);
  for (const script of [
    "cat ~/.ssh/id",
    "mv ~/.local ~/moved",
    "ls ~/.local/state/paddock",
    "mkdir -p ~/.config/paddock && touch ~/.config/paddock/config.yaml",
  ]) {
    expect((await agent.sh(script)).exit_code, script).toBeGreaterThan(0);
  }
  expect(existsSync(join(world.home, ".config"))).toBe(false);
});
