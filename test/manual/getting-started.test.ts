// docs/getting-started.md, from its first code block to its last.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent } from "../support/agent.ts";
import { makeLastingWorld } from "../support/lasting.ts";
import { names, read } from "../support/world.ts";
import { blocksOf, follow, PATIENCE } from "./reader.ts";
import { internet } from "./servers.ts";

/** What the session says that it runs. No event tells that a step has ended. */
function runningNotes(world) {
  const histories = join(world.home, ".local/state/paddock/history");
  const folder = join(histories, names(histories)[0], "store/running");
  return names(folder)
    .map((name) => read(join(folder, name)))
    .join();
}

test("the walk-through works as it is written", { timeout: 120_000 }, async () => {
  const world = makeLastingWorld();
  const demo = join(world.home, "paddock-demo");
  const requests = await internet(world, (_request, response) => response.end("a page"));
  const page = follow(world, blocksOf("docs/getting-started.md"), { "example.com": "www.acme.test" });
  const [first, second] = [page.openTerminal(), page.openTerminal()];

  page.skip('npm install -g "$(npm pack --silent)"', "it needs a registry; `npm run test:install` runs it");

  // The project, and `doctor`.
  await first.run();
  await first.run();
  await first.shows();

  // Inside: the fix, and a write outside.
  await first.run();
  await first.shows();
  await first.run();
  await first.shows();
  await first.run();
  await first.shows();
  expect(existsSync(join(world.home, "outside.txt"))).toBe(false);
  expect(await world.host("touch ~/outside.txt")).toMatchObject({ code: 0 });

  // The screen, and curl's request.
  await second.paste();
  await second.shows();
  await first.paste();
  await second.shows();
  expect(requests).toHaveLength(0);
  await second.answer("y");
  await first.shows();
  expect(requests).toHaveLength(1);

  // The mistake, the summary and the diff. A step ends after a quiet second, which any person would leave.
  await expect.poll(() => runningNotes(world), PATIENCE).toContain("bash (part 2)");
  await first.run();
  await second.shows();
  await first.run();
  await first.shows();
  await second.finish();
  await first.run();
  await first.shows();

  // The undo.
  await first.paste();
  await first.shows();
  expect(existsSync(join(demo, "notes.txt"))).toBe(false);
  await first.answer("y");
  await first.finish();
  await first.run();
  await first.shows();

  page.skip("paddock run claude", "it needs Claude Code; `npm run test:agents` runs it");

  // `claude mcp add` needs Claude Code too. The official MCP client starts the server that it names.
  const [, flags] = /^claude mcp add .* -- paddock mcp (.*)$/.exec(page.take("sh"));
  const agent = await connectAgent(world, flags.split(" "), { cwd: demo });
  expect(await agent.text("read_file", { path: "cart.js" })).toBe(read(join(demo, "cart.js")));
  page.expectEnd();
});
