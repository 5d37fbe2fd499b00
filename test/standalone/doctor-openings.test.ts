import { once } from "node:events";
import { linkSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RuleSet } from "../../src/boundary/policy/rules.ts";
import { defaultSettings } from "../../src/boundary/policy/settings.ts";
import { describeOpenings } from "../../src/explain/openings.ts";
import { makeWorld, put } from "../support/world.ts";

/** The notes about openings, of a doctor that passed. */
async function notesOf(world, ...flags) {
  const { code, stdout } = await world.run(["doctor", "--json", ...flags]);
  expect(code).toBe(0);
  return JSON.parse(stdout).notes.filter((note) => /hard link|FIFO|Unix socket/.test(note));
}

test("hard links that leave the project are one note, in which a package store hides no single file", async () => {
  const world = makeWorld({ files: { twin: "", ".env": "" } });
  linkSync(world.path("twin"), world.path("other-twin"));
  expect(await notesOf(world)).toEqual([]);

  mkdirSync(world.path("node_modules/.pnpm"), { recursive: true });
  for (let index = 0; index < 1000; index++)
    linkSync(put(join(world.outside, `store/${index}`), ""), world.path(`node_modules/.pnpm/${index}`));
  linkSync(put(join(world.home, ".bashrc"), ""), world.path("shell"));
  linkSync(world.path(".env"), world.path("variables"));
  await world.host("ln ~/.gitconfig $'z\\xe9'");
  expect(await notesOf(world, "-c", "sandbox.filesystem.deny=[.env]")).toEqual([
    expect.stringMatching(/1003 hard links .*: shell, variables, z\ufffd, node_modules\/ \(1000 files\)\. .*copy/),
  ]);
});

test("a FIFO is noted only where the sandbox can see it", async () => {
  const world = makeWorld();
  await world.host("mkdir -p ~/.ssh ~/deep/er && mkfifo pipe ~/deep/er/control ~/.ssh/hidden ../outside/far");
  symlinkSync(world.outside, world.path("link"));
  expect(await notesOf(world)).toEqual([expect.stringMatching(/2 FIFOs: pipe, ~\/deep\/er\/control\. .*`deny`/)]);
  expect(await notesOf(world, "-c", 'sandbox.filesystem.deny=[~/deep, "pi*"]')).toEqual([]);
});

test("a project in the home folder is searched once, and a long list is cut", async () => {
  const world = makeWorld();
  await world.host("mkdir ~/work && cd ~/work && mkfifo a b c d e f g");
  const { stdout } = await world.run(["doctor"], { cwd: join(world.home, "work") });
  expect(stdout).toContain("! The sandbox can see 7 FIFOs: a, b, c, d, e, and 2 more.");
});

test("a socket is noted when the kernel does not list it under its path, and nothing connects to it", async () => {
  const world = makeWorld();
  let connections = 0;
  const server = () => createServer(() => connections++);
  symlinkSync(world.home, join(world.outside, "alias"));
  await world.listen(server(), join(world.home, "listed"));
  await world.listen(server(), join(world.outside, "alias/listed-by-a-link"));
  expect(await notesOf(world)).toEqual([]);

  renameSync(await world.listen(server(), join(world.home, "before")), join(world.home, "renamed"));
  const listen = (path) => ["-e", `require("net").createServer().listen("${path}", () => console.log("up"))`];
  const apart = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", process.execPath];
  await once(world.spawn(process.execPath, listen("relative")).stdout, "data");
  await once(world.spawn("bwrap", [...apart, ...listen(world.path("apart"))]).stdout, "data");
  expect(await notesOf(world)).toEqual([
    expect.stringMatching(/3 Unix sockets .*: apart, relative, ~\/renamed\. .*unix_sockets/),
  ]);
  expect(await notesOf(world, "-c", "sandbox.unix_sockets=none")).toEqual([]);
  expect(connections).toBe(0);
});

test("a search that is cut short says so, and keeps what it found", async () => {
  const world = makeWorld({ files: { "deep/a": "", "deep/b": "", "deep/c": "" } });
  await world.host("mkfifo pipe ~/pipe");
  const origin = { cwd: world.project, home: world.home };
  const limits = { entries: 3, milliseconds: Infinity };
  expect(describeOpenings(new RuleSet(), defaultSettings("agent"), origin, limits)).toEqual([
    expect.stringContaining("2 FIFOs: pipe, ~/pipe."),
    `The search of ${world.project} for hard links, FIFOs and sockets was cut short: it stopped after 3 entries.`,
  ]);
});
