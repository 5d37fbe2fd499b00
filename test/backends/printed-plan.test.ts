// `config resolve --plan` says what a real command gets.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { LANDLOCK, makeWorld, put, treeOf } from "../support/world.ts";

function livedIn() {
  const world = makeWorld({ files: { "deep/er/.vscode/tasks.json": "{}", "shared.json": "{}", "src/a": "" } });
  symlinkSync("shared.json", world.path(".mcp.json"));
  world.commitAll();
  for (const name of [".ssh/id", ".netrc", "notes"]) put(join(world.home, name), "PLANTED");
  put(join(world.home, ".npmrc"), "//npm.example.com/:_authToken=PLANTED\n");
  for (const name of ["open/file", "denied/key"]) put(join(world.outside, name), "");
  return world;
}

describe.each(["a session", "paddock sandbox"])("for %s", (use) => {
  const isSession = use === "a session";
  const FLAGS = ["--writable-root", "../outside/open", "-c", "sandbox.filesystem.deny=[../outside/denied]"];
  if (!isSession) FLAGS.push("-c", "sandbox.profile=agent");
  // Each run has private folders of its own, and other tests' sockets come and go.
  const isOwn = (world, path) => path?.startsWith(`${world.root}/`) && !path.includes("/scratch/");

  async function printedPlan(world, flags, backend) {
    const args = ["config", "resolve", "--plan", ...(isSession ? ["--session"] : []), ...flags];
    const before = treeOf(world.project);
    const [text, json] = await Promise.all([world.run(args), world.run([...args, "--json"])]);
    const printed = JSON.parse(json.stdout);
    const [heading, ...rows] = text.stdout.split("\n").map((line) => line.split(/ +/, 2));
    expect([printed.backend, heading[0]]).toEqual([backend, `${backend},`]);
    const own = printed.plan.filter(({ path }) => isOwn(world, path));
    expect(rows.filter(([, path]) => isOwn(world, path))).toEqual(own.map(({ type, path }) => [type, path]));
    expect(treeOf(world.project)).toEqual(before);
    return { plan: printed.plan, own };
  }

  async function outputOf(world, flags, command) {
    if (!isSession) return (await world.sandbox([...flags, "--", ...command])).stdout;
    const { agent } = await openSession(world, [...flags, "-c", "session.max_result_bytes=200000"]);
    return (await agent.call("execute", { command })).stdout;
  }

  test("on bubblewrap it lists the mounts that a command has", async () => {
    const world = livedIn();
    const socket = await world.greeter(join(world.outside, "socket"));
    const { plan, own } = await printedPlan(world, FLAGS, "bubblewrap");
    const table = await outputOf(world, FLAGS, ["cat", "/proc/self/mountinfo"]);
    const mounts = new Map();
    for (const line of table.trimEnd().split("\n")) {
      const [, , , root, path, options] = line.split(" ");
      const isMask = (root === "/" && line.includes(" - tmpfs ")) || root === "/null";
      const access = options.startsWith("rw") ? "writable" : "read-only";
      mounts.set(path, isMask && access === "read-only" ? "mask" : access);
    }

    const kindOf = (type) => (type.startsWith("mask") ? "mask" : type === "bind" ? "writable" : "read-only");
    const planned = Object.fromEntries(own.map(({ type, path }) => [path, kindOf(type)]));
    expect(Object.fromEntries([...mounts].filter(([path]) => isOwn(world, path)))).toEqual(planned);
    expect(planned).toMatchObject({
      [world.project]: "writable",
      [world.path("deep/er")]: "writable",
      [world.path("deep/er/.vscode")]: "read-only",
      [world.path(".claude")]: "read-only",
      [join(world.home, ".ssh")]: "mask",
      [join(world.outside, "denied")]: "mask",
      [socket]: "mask",
    });
    for (const path of ["/", "/tmp", "/run"])
      expect(mounts.get(path), path).toBe(kindOf(plan.find((step) => step.path === path).type));
  });

  test("on Landlock it lists the paths that a command can read and write", async () => {
    const world = livedIn();
    const flags = [...FLAGS, ...LANDLOCK];
    const { own } = await printedPlan(world, flags, "landlock");
    const names = [
      "project/src/a",
      "outside/open/file",
      "home/notes",
      "home/.ssh/id",
      "home/.npmrc",
      "outside/denied/key",
    ];
    const files = names.map((name) => join(world.root, name));
    const script =
      "for file; do if (: >>$file); then echo write; elif (: <$file); then echo read; else echo none; fi; done";
    const found = (await outputOf(world, flags, ["sh", "-c", script, "sh", ...files])).trim().split("\n");
    expect(found).toEqual(["write", "write", "read", "none", "none", "none"]);

    const planned = files.map((file) => {
      const types = own.filter(({ path }) => `${file}/`.startsWith(`${path}/`)).map(({ type }) => type);
      return ["write", "read"].find((type) => types.includes(type)) ?? "none";
    });
    expect(planned).toEqual(found);
  });
});
