import { expect, test } from "vitest";
import { connectAgent, eventually, pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld } from "../support/world.ts";

async function sessionWithChange(lineCount) {
  const world = makeWorld();
  const terminal = inTerminal(world, ["start", "demo"], { cols: 80, rows: 24 });
  await terminal.shows("Sandbox: ");
  const agent = await connectAgent(world, ["--session", "demo"]);
  const write = (length) =>
    agent.call("write_file", {
      path: "a.txt",
      content: Array.from({ length }, (_, index) => `row-${index + 1}.\n`).join(""),
    });
  await write(lineCount);
  const inView = (pattern) => eventually(() => pattern.test(terminal.screen()));
  return { terminal, agent, write, inView };
}

test("a short /diff is printed, and a tall one is paged while the timeline waits", async () => {
  const { terminal, agent, write, inView } = await sessionWithChange(3);
  terminal.press("/diff\r");
  await inView(/\/diff\n[^]*\+row-3\.\n[^]*── ask · \/help\n›/);

  await write(200);
  terminal.press("/diff\r");
  await inView(/lines 1–21 of/);
  terminal.press("  b\r\x1b[B\x1b[B\x1b[A");
  await inView(/lines 24–44 of/);
  await agent.text("read_file", { path: "README.md" });
  await inView(/1 line to follow/);
  terminal.resize(60, 12);
  await inView(/lines 24–32 of/);
  terminal.press("G ");
  await inView(/\+row-200\.\n[^]*The end/);
  terminal.press("\x03");
  await inView(/read +README\.md.*\n── ask · \/help\n›/);
  expect(terminal.text().match(/read +README\.md/g)).toHaveLength(1);
  expect(terminal.text()).not.toMatch(/Space: more|row-100\./);
});

test("no key for the pager answers a request, which comes on show afterwards with its guard", async () => {
  const { terminal, agent, inView } = await sessionWithChange(200);
  terminal.press("/diff\r");
  await inView(/lines 1–21 of/);
  const { job_id } = await agent.call("without_sandbox", { shell: "echo allowed", wait_seconds: 0 });
  const poll = (wait_seconds) => agent.call("poll_job", { job_id, wait_seconds });
  const { status: waiting } = await poll(0);
  await inView(/1 request waiting/);
  expect(terminal.raw()).toContain("\x07");
  await pastGuard();
  terminal.press("y\rn\rqy\r");
  await inView(/dropped[^]*echo allowed[^]*\nAllow\?/);

  // The same holds for a request that was on show before the diff.
  terminal.press("/diff\r");
  await inView(/1 request waiting/);
  await pastGuard();
  terminal.press("\ry\rq\r");
  await inView(/lines 3–23 of.*\n.*dropped[^]*echo allowed[^]*\nAllow\?/);
  expect((await poll(0)).status).toBe(waiting);

  await pastGuard();
  terminal.press("y\r");
  expect(await poll(10)).toMatchObject({ exit_code: 0 });
});
