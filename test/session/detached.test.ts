import { once } from "node:events";
import { expect, test } from "vitest";
import { eventually, pastGuard, screenOf } from "../support/agent.ts";
import { connectHere, listSessions, makeLastingWorld } from "../support/lasting.ts";
import { inTerminal } from "../support/terminal.ts";
import { isAlive, PADDOCK, put } from "../support/world.ts";

test("a detached session asks for trust on its terminal, outlives it and /quit, and ends with /end", async () => {
  const world = makeLastingWorld();
  put(world.path(".agents/paddock/config.yaml"), `sandbox: {filesystem: {read_write: [${world.outside}]}}`);
  const terminal = inTerminal(world, ["start", "--detach", "work"], {
    under: ["sh", "-c", '"$@"; echo "status $?"; read line', "sh"],
  });
  await terminal.shows("Trust it?");
  await pastGuard();
  terminal.press("y\r");
  await terminal.shows("status 0");
  expect(terminal.text()).toContain("paddock attach work");
  terminal.hangUp();
  await terminal.exited;

  const first = screenOf(world.paddock(["attach", "--json"]));
  const { pid } = await first.next("session_started");
  first.type("/quit");
  await once(first.child, "exit");
  const agent = await connectHere(world);
  expect((await agent.sh(`touch ${world.outside}/made`)).exit_code).toBe(0);
  await agent.client.close();

  screenOf(world.paddock(["attach", "--json"])).type("/end");
  await eventually(() => !isAlive(pid));
  expect(await listSessions(world, "--all")).toMatchObject([{ id: "work", live: false, clients: ["test"] }]);
});

test("detaching holds no stream of its caller, and a failed start is an error that leaves no session", async () => {
  const world = makeLastingWorld();
  // The script's output ends only when every copy of the pipe has been closed.
  const started = await world.host(`${process.execPath} ${PADDOCK} start --detach --json work 3>&1 40>&1`);
  const { id, pid, attach } = JSON.parse(started.stdout);
  expect([started.code, id, attach]).toEqual([0, "work", "paddock attach work"]);

  const failures = await Promise.all([
    world.run(["start", "--detach", "work"]),
    world.run(["start", "--detach", "-c", "sandbox.backend=seatbelt"]),
  ]);
  expect(failures).toMatchObject(
    ["already running", "sandbox_setup_failed"].map((text) => ({
      code: 125,
      stdout: "",
      stderr: expect.stringContaining(text),
    })),
  );
  expect(await listSessions(world)).toMatchObject([{ id, pid, live: true }]);
});
