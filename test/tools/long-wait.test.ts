// In a file of its own, so that its wait overlaps with the other tests.
import { expect, onTestFinished, test } from "vitest";
import { connectAgent, startScreen } from "../support/agent.ts";
import { joinMachine, openHub } from "../support/hub.ts";
import { makeWorld } from "../support/world.ts";

const CLIENT = { timeout: 52_000 };

test(
  "a long wait, and a call to a suspended session, come back before a client gives up",
  { timeout: 90_000 },
  async () => {
    const world = makeWorld();
    const [suspended, hub] = await Promise.all([startScreen(world, ["local"]), openHub(world, ["--session", "local"])]);
    const [agent, front, machine] = await Promise.all([
      connectAgent(world),
      connectAgent(world, ["--session", "local"]),
      joinMachine(world, hub, "far"),
    ]);
    const children = [suspended.child, machine.screen.child];
    for (const child of children) child.kill("SIGSTOP");
    onTestFinished(() => children.forEach((child) => child.kill("SIGCONT")));

    const order = [];
    const run = async (name, input) =>
      order.push([name, (await agent.call("execute", { command: ["sleep", "200"], ...input }, CLIENT)).status]);
    const ask = async ([client, on]) => (await client.call("read_file", { path: "README.md", ...on }, CLIENT)).error;
    const callers = [[front], [hub.agent, { session_id: "local" }], [hub.agent, machine.on]];
    const [errors] = await Promise.all([
      Promise.all(callers.map(ask)),
      run("capped", { wait_seconds: 300 }),
      run("default", {}),
    ]);
    expect(order).toEqual([
      ["default", "running"],
      ["capped", "running"],
    ]);
    expect(errors.map(({ code, message }) => `${code}: ${message}`)).toEqual([
      "io_error: The session does not answer.",
      "io_error: The session does not answer.",
      "io_error: The connection to that session's machine was lost. The call may have run.",
    ]);
  },
);
