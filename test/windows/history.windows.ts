import { join } from "node:path";
import { expect, test } from "vitest";
import { nodeScript } from "../support/backends.ts";
import { makeWorld, names, put, read } from "../support/world.ts";
import { openYoloSession } from "./support.ts";

test("steps are listed, shown and taken back, also after the session", async () => {
  const world = makeWorld({ files: { "src/a.txt": "one\n", "test/b.txt": "two\r\n" } });
  const { agent, screen } = await openYoloSession(world);
  await agent.call("write_file", { path: "SRC\\A.TXT", content: "1\n" });
  const script = 'fs.rmSync("test", { recursive: true }); fs.writeFileSync("made é.txt", "x")';
  expect((await agent.call("execute", { command: nodeScript(script) })).changed).toContain("test\\b.txt");

  const steps = (await world.run(["steps", "--json"])).stdout.trim().split("\n");
  expect(steps.map((line) => JSON.parse(line).paths)).toEqual([["src\\a.txt"], ["made é.txt", "test\\b.txt"]]);
  // `git apply` takes only forward slashes.
  expect((await world.run(["diff", "--", "SRC\\a.txt"])).stdout).toBe(
    "--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1,1 +1,1 @@\n-one\n+1\n",
  );

  expect(await world.run(["undo", "--yes"])).toMatchObject({ code: 0, stderr: "" });
  expect([names(world.project), read(world.path("test/b.txt"))]).toEqual([["src", "test"], "two\r\n"]);

  screen.type("/end");
  await expect.poll(() => screen.child.exitCode).toBe(0);
  expect(names(join(world.home, "AppData/Local/Temp/paddock")).filter((name) => name.startsWith("s-"))).toEqual([]);

  put(world.path("src/a.txt"), "mine\n");
  expect((await world.run(["undo", "--yes", "--only", "1"])).stderr).toContain("changed meanwhile");
  put(world.path("src/a.txt"), "1\n");
  expect(await world.run(["undo", "--yes", "--only", "1"])).toMatchObject({ code: 0, stderr: "" });
  expect(read(world.path("src/a.txt"))).toBe("one\n");
});
