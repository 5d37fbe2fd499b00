import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { nodeScript } from "../support/backends.ts";
import { makeWorld, names } from "../support/world.ts";

const NONE = ["-c", "sandbox.backend=none"];

test("with no sandbox it says so, asks for each command, and holds file tools to the roots", async () => {
  const world = makeWorld();
  symlinkSync(world.outside, world.path("door"), "junction");
  const { agent, screen, asking } = await openSession(world, NONE);
  expect((await screen.next("sandbox_ready")).notes[0]).toMatch(/no sandbox.*To get one/);
  expect(await agent.call("session_info")).toMatchObject({
    backend: "none",
    notes: [expect.stringContaining("no sandbox")],
  });

  const command = nodeScript('fs.writeFileSync("made", "")');
  expect((await asking("n", "execute", { command })).result.error.code).toBe("denied_by_user");
  expect((await asking("y", "execute", { command })).result).toMatchObject({ exit_code: 0, changed: ["made"] });
  expect((await asking("n", "start_command", { command })).result.status).toBe("awaiting_approval");
  screen.type("/permission yolo");
  await screen.next("mode_changed");
  expect((await agent.call("execute", { command })).exit_code).toBe(0);
  for (const path of ["../outside/a", "door/b", ".claude/c"])
    expect((await agent.call("write_file", { path, content: "" })).error.code).toBe("denied_by_policy");
  expect([names(world.outside), await agent.text("read_file", { path: "README.md" })]).toEqual([[], "# project\n"]);
});

test.each(["sandbox", "run"])("paddock %s refuses to run on it", async (command) => {
  const world = makeWorld();
  expect(await world.run([command, ...NONE, "--", ...nodeScript('fs.writeFileSync("ran", "")')])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("no sandbox"),
  });
  expect(names(world.project)).toEqual(["README.md"]);
});
