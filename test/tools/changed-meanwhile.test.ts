import { linkSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { connectAgent, openSession } from "../support/agent.ts";
import { makeWorld, put, read } from "../support/world.ts";

test("a write says when someone else had changed the file, and only then", async () => {
  const world = makeWorld({ files: { f: "start\n" } });
  const { agent, screen } = await openSession(world);
  const other = await connectAgent(world, ["--session", screen.id]);
  const save = (text) => put(world.path("f"), `${text}\n`);
  const patch = "*** Begin Patch\n*** Update File: f\n+patched\n*** End Patch";
  async function noteAfter(action, tool = "write_file") {
    save("start");
    await agent.text("read_file", { path: "f" });
    await action();
    const input = tool === "write_file" ? { content: "mine\n" } : { edits: [{ old_text: "start", new_text: "mine" }] };
    const result = await agent.call(tool, { path: "f", ...input });
    expect(read(world.path("f"))).toContain("mine");
    return result.note;
  }
  async function whileServing() {
    const { job_id } = await agent.call("start_command", { shell: "sleep 60" });
    save("theirs");
    await agent.call("stop_job", { job_id });
  }

  for (const action of [
    () => save("theirs"),
    () => other.call("write_file", { path: "f", content: "theirs" }),
    () => other.sh("echo theirs >> f"),
    () => (save("theirs"), agent.sh("echo formatted >> f")),
    async () => (await agent.sh("echo formatted >> f"), save("theirs")),
    () => (save("start\ntheirs"), agent.call("apply_patch", { patch })),
    whileServing,
  ])
    expect(await noteAfter(action), String(action)).toContain("had been changed since");
  expect(await noteAfter(() => save("start theirs"), "edit_file")).toContain("read it again");
  expect(await noteAfter(() => rmSync(world.path("f")))).toContain("had been removed");

  for (const action of [
    () => save("start"),
    () => other.text("read_file", { path: "f" }),
    () => agent.call("write_file", { path: "f", content: "earlier" }),
    async () => expect((await agent.call("apply_patch", { patch })).files).toHaveLength(1),
    () => agent.sh("sed -i s/start/formatted/ f"),
    () => (save("theirs"), agent.text("read_file", { path: "f" })),
  ])
    expect(await noteAfter(action), String(action)).toBeUndefined();

  linkSync(world.path("f"), world.path("twin"));
  const edits = [{ old_text: "mine", new_text: "parted" }];
  expect((await agent.call("edit_file", { path: "f", edits })).note).toMatch(/hard link.* 1 other name/);
  expect([read(world.path("f")), read(world.path("twin"))]).toEqual(["parted\n", "mine\n"]);
});
