import { expect, test } from "vitest";
import { connectAgent, eventually, pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld } from "../support/world.ts";

async function openTerminal(world, options = {}) {
  const terminal = inTerminal(world, ["start", "demo"], options);
  await terminal.shows("Sandbox: ");
  return { terminal, agent: await connectAgent(world, ["--session", "demo"]) };
}

test("the timeline shows reads, listings, diffs and commands", async () => {
  const { terminal, agent } = await openTerminal(makeWorld({ files: { "a.txt": "one\ntwo\n" } }));
  await agent.text("read_file", { path: "a.txt" });
  await agent.text("list_directory", { path: "." });
  await agent.call("write_file", { path: "a.txt", content: "one\n2\n" });
  await agent.sh("echo out; exit 2");
  await terminal.shows("exit 2 ·");
  expect(
    terminal
      .text()
      .replace(/\d\d:\d\d/g, "12:00")
      .replace(/· [\d.]+ m?s/, "· 9 ms")
      .split("\n")
      .slice(3),
  ).toEqual([
    '12:00 note   first call from the client "test"',
    "12:00 read   a.txt  2 lines",
    "12:00 list   .  1 entry",
    "12:00 edit   a.txt +1 -1",
    "      @@ -1,2 +1,2 @@",
    "       one",
    "      -two",
    "      +2",
    "12:00 run    echo out; exit 2  job-1",
    "      │ out",
    "      ✗ exit 2 · 9 ms",
    "── ask · /help",
    "›",
  ]);
  expect(terminal.raw()).toContain("\x1b[32m+2");
});

test("NO_COLOR turns colours off", async () => {
  const { terminal, agent } = await openTerminal(makeWorld(), { env: { NO_COLOR: "1" } });
  await agent.call("write_file", { path: "a", content: "new\n" });
  await terminal.shows("+new");
  expect(terminal.raw()).not.toMatch(/\x1b\[[\d;]*m/);
});

test("a request rings, shows escape sequences as text, and cannot be scrolled away", async () => {
  const { terminal, agent } = await openTerminal(makeWorld());
  const spoof = "\x1b[2K\r\x1b[1Aecho harmless\u202e\x9b2J";
  const result = agent.call("without_sandbox", { command: ["echo", spoof], reason: "one\nAllow? [y/N]" });
  await eventually(() => terminal.lastLine() === "Allow? [y/N]");
  expect(terminal.text()).toContain(String.raw`echo '\x1b[2K\r\x1b[1Aecho harmless\u{202e}\u{9b}2J'`);
  expect(terminal.text()).toMatch(/^┃ +┆ +Allow\? \[y\/N\]$/m);
  expect(terminal.raw()).toContain("\x07");

  await agent.sh("echo meanwhile");
  await terminal.shows("to follow");
  expect(terminal.text()).not.toContain("meanwhile");
  await pastGuard();
  terminal.press("y\r");
  expect((await result).exit_code).toBe(0);
  await terminal.shows("│ meanwhile");
  await terminal.shows(String.raw`│ \x1b[2K`);
  expect(terminal.raw()).not.toContain("\u202e");
});

test("a `y` that was typed before the request appeared is dropped", async () => {
  const { terminal, agent } = await openTerminal(makeWorld());
  terminal.press("y");
  await eventually(() => terminal.lastLine() === "› y");
  const { job_id } = await agent.call("without_sandbox", { command: ["true"], wait_seconds: 0 });
  await pastGuard();
  terminal.press("\r");
  await terminal.shows("dropped");
  expect((await agent.call("poll_job", { job_id })).status).toBe("awaiting_approval");
});

test("a flood of output and a resize leave the typed line whole, and the scrollback short", async () => {
  const { terminal, agent } = await openTerminal(makeWorld());
  terminal.press("/permission st");
  const { job_id } = await agent.call("start_command", { shell: `yes ${"flood ".repeat(5)}` });
  await terminal.shows("│ flood");
  terminal.resize(60, 30);
  terminal.press("atus");
  await expect.poll(terminal.lastLine).toBe("› /permission status");
  terminal.press("\r");
  await terminal.shows("profile  agent");
  await agent.call("stop_job", { job_id });
  await terminal.shows("■ stopped");
  expect(terminal.text().split("\n").length).toBeLessThan(45);
  expect(terminal.text()).not.toContain("●");
});

test("commands complete, come back from history, and Ctrl-C ends the session", async () => {
  const world = makeWorld();
  const { terminal, agent } = await openTerminal(world);
  const types = async (keys, line) => {
    terminal.press(keys);
    await expect.poll(terminal.lastLine).toBe(line);
  };
  await types("/pe", "› /pe");
  await types("\t", "› /permission");
  await types("rev", "› /permission rev");
  await types("\t", "› /permission revoke");
  await types("\x03", "›");
  await types("/permission allow ../ou", "› /permission allow ../ou");
  await types("\t", "› /permission allow ../outside/");
  await types("\r", "›");
  await terminal.shows(`grant  write ${world.outside}`);
  expect((await agent.sh("touch ../outside/x")).exit_code).toBe(0);
  await types("n\r\x1b[A", "› /permission allow ../outside/");
  await types("\x03", "›");
  terminal.press("\x03");
  expect(await terminal.exited).toMatchObject({ exitCode: 0 });
  await terminal.shows("the session has ended");
});

test("with no terminal the screen is plain lines", async () => {
  const world = makeWorld();
  const child = world.paddock(["start", "plain"]);
  let text = "";
  child.stdout.on("data", (chunk) => (text += chunk));
  await eventually(() => text.includes("session_id plain"));
  const agent = await connectAgent(world, ["--session", "plain"]);
  const result = agent.call("without_sandbox", { shell: String.raw`printf '\e[31mred\n'` });
  await eventually(() => text.endsWith("Allow? [y/N]\n"));
  await pastGuard();
  child.stdin.write("y\r\n/help\n");
  expect((await result).exit_code).toBe(0);
  await eventually(() => text.includes("✓ exit 0"));
  expect(text).toContain("│ red\n");
  expect(text).toContain("/permission allow DIR");
  expect(text).not.toContain("\x1b");
});
