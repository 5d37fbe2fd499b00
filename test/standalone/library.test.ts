import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { screenOf } from "../support/agent.ts";
import { finished, makeWorld, PADDOCK, put } from "../support/world.ts";

const CHECKOUT = dirname(dirname(PADDOCK));
const PROGRAM = `
import { sandbox, type RunResult } from "paddock-mcp";
import { text } from "node:stream/consumers";
const [a, b] = await Promise.all(["a", "b"].map((name) => sandbox({ filesystem: { read_write: [name] } })));
const results: RunResult[] = await Promise.all([a!, b!].map((box) => box.run(["sh", "-c", "touch a/x b/x"])));
const child = await a!.spawn(["tr", "a-z", "A-Z"]);
child.stdin.end("hello");
const refusal = await sandbox({ filesystem: { read_write: ["gone"] } }).catch((error) => error.code);
console.log(JSON.stringify([results.map(({ denied }) => denied.map(({ target }) => target.slice(-3))), await text(child.stdout), await child.exited, refusal]));
await Promise.all([a!.close(), b!.close()]);`;

test("a typed program runs several policies at once, and ends by itself", async () => {
  const world = makeWorld({ files: { "a/.keep": "", "b/.keep": "", "main.mts": PROGRAM } });
  mkdirSync(world.path("node_modules"));
  symlinkSync(CHECKOUT, world.path("node_modules/paddock-mcp"));
  symlinkSync(join(CHECKOUT, "node_modules/@types"), world.path("node_modules/@types"));
  const compile = (file) =>
    world.host(`${CHECKOUT}/node_modules/.bin/tsc --strict --module nodenext --target es2022 --types node ${file}`);
  expect(await compile("main.mts")).toMatchObject({ code: 0, stdout: "" });
  expect(
    (
      await compile(
        put(world.path("wrong.mts"), 'import { sandbox } from "paddock-mcp"; sandbox({ profile: "open" });'),
      )
    ).code,
  ).not.toBe(0);
  const { stdout, stderr } = await finished(world.spawn(process.execPath, ["main.mjs"]));
  expect([stdout, stderr]).toEqual([`${JSON.stringify([[["b/x"], ["a/x"]], "HELLO", 0, "not_found"])}\n`, ""]);
});

test("a session warns when Paddock is installed in its project", async () => {
  const world = makeWorld();
  const installed = world.path("node_modules/paddock-mcp/dist");
  cpSync(join(CHECKOUT, "dist"), installed, { recursive: true, filter: (path) => !path.endsWith(".map") });
  symlinkSync(join(CHECKOUT, "node_modules/koffi"), world.path("node_modules/koffi"));
  async function warningsIn(cwd) {
    const screen = screenOf(world.spawn(process.execPath, [join(installed, "paddock.js"), "start", "--json"], { cwd }));
    await screen.next("sandbox_ready");
    return screen.ofType("notice").map(({ text }) => text);
  }
  expect(await warningsIn(world.project)).toEqual([expect.stringContaining("installed in this project")]);
  expect(await warningsIn(world.outside)).toEqual([]);
});
