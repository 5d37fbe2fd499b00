// docs/recipes.md, with a test for each heading.
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitBackend, TOKEN, wantingToken } from "../support/credentials.ts";
import { dial, finished, makeWorld, names, put, read } from "../support/world.ts";
import { blocksOf, follow, PATIENCE } from "./reader.ts";
import { internet, registry, unusedPort } from "./servers.ts";

const REGISTRY_HOST = "npm.acme.test";

function auditLog(world) {
  const sessions = join(world.home, ".local/state/paddock/sessions");
  return read(join(sessions, names(sessions)[0], "audit.jsonl"));
}

const RECIPES = {
  async "Install packages"(world, open) {
    await registry(world, REGISTRY_HOST);
    const terminal = open({ REGISTRY_HOST }).openTerminal();
    await terminal.paste();
    await terminal.shows();
    await terminal.answer("y");
    await terminal.finish();
    await terminal.run();
    await terminal.shows();
    expect(read(world.path("node_modules/answer/index.js"))).toContain("42");
  },

  async "Commit and push"(world, open) {
    const remote = join(world.outside, "you/shop.git");
    world.commitAll();
    world.git("clone", "-q", "--bare", ".", remote);
    world.git("remote", "add", "origin", "https://git.acme.test/you/shop.git");
    world.git("config", "branch.main.remote", "origin");
    world.git("config", "branch.main.merge", "refs/heads/main");
    put(world.path("README.md"), "fixed\n");
    world.env.GH_TOKEN = TOKEN;
    await internet(world, wantingToken(gitBackend(world, world.outside)));
    const pushed = () => world.git("-C", remote, "log", "-1", "--format=%s");

    // The preset is pointed at the test's server, as it would be at GitHub Enterprise.
    const page = open({ "github: {}": "github: {hosts: [github.com]}", "github.com": "git.acme.test" });
    const [first, second] = [page.openTerminal(), page.openTerminal()];
    page.save();
    await first.paste();
    // The push must wait though no screen is open yet.
    await expect.poll(() => auditLog(world), PATIENCE).toContain("approval_requested");
    await second.paste();
    await second.shows();
    expect(pushed()).toBe("start\n");
    await second.answer("y");
    await first.finish();
    await first.shows();
    expect(pushed()).toBe("Fix the total\n");
  },

  async "Hide `.env`"(world, open) {
    const secrets = "PORT=3000\nDATABASE_URL=postgres://app:madeUp7@localhost/shop\nSTRIPE_KEY=madeUp8\n";
    put(world.path(".env"), secrets);
    const page = open();
    const terminal = page.openTerminal();
    page.save();
    await terminal.run();
    await terminal.shows();
    expect(terminal.output()).not.toContain("madeUp");
    expect(read(world.path(".env"))).toBe(secrets);
  },

  async "Reach a local database"(world, open) {
    // Paddock passes the bytes on unread, so any TCP server can play the database.
    const port = await world.greeter();
    put(world.path("package.json"), JSON.stringify({ scripts: { test: `${dial(port)} && echo` } }));
    const terminal = open({ 5432: port }).openTerminal();
    await terminal.run();
    expect(terminal.output()).toContain("hello from the host");
  },

  async "See the dev server"(world, open) {
    const port = await unusedPort();
    const dev = `node -e 'http.createServer((_, reply) => reply.end()).listen(${port}, () => console.log("up", "now"))'`;
    put(world.path("package.json"), JSON.stringify({ scripts: { dev } }));
    const page = open({ 3000: port });
    const [first, second] = [page.openTerminal(), page.openTerminal()];
    await first.paste();
    await expect.poll(first.output, PATIENCE).toContain("up now");
    await second.run();
    await second.shows();
    await first.interrupt();
  },

  async "Share a policy"(world, open) {
    world.commitAll();
    const page = open({ REGISTRY_HOST });
    const terminal = page.openTerminal();
    const grantsHost = async () => (await world.run(["config", "resolve", "--session"])).stdout.includes(REGISTRY_HOST);
    page.save();
    await terminal.run();
    expect(world.git("ls-tree", "-r", "--name-only", "HEAD")).toContain(".agents/paddock/config.yaml");
    expect(await grantsHost()).toBe(false);
    await terminal.run();
    await terminal.shows();
    expect(await grantsHost()).toBe(true);
  },

  async "Run in CI"(world, open) {
    await registry(world, REGISTRY_HOST, { test: `node -p 'require("answer")' && exit 3` });
    // A pull request could add this file, and it would keep the tests from running.
    put(world.path(".agents/paddock/config.yaml"), "sandbox: {filesystem: {deny: [package.json]}}");
    const page = open({ REGISTRY_HOST });
    // As a CI service runs a script: with no terminal, and only until a command fails.
    const { code, stdout, stderr } = await finished(world.spawn("bash", ["-ec", page.take("sh")]));
    expect({ code, stdout, stderr }).toMatchObject({ code: 3, stdout: expect.stringMatching(/^42$/m) });
    expect(stderr).toContain(page.take("text"));
  },
};

const blocks = blocksOf("docs/recipes.md");

test("every code block belongs to a recipe that is run", () => {
  expect([...new Set(blocks.map(({ heading }) => heading))]).toEqual(Object.keys(RECIPES));
});

test.each(Object.keys(RECIPES))("the recipe works as it is written: %s", { timeout: 90_000 }, async (name) => {
  const world = makeWorld();
  const own = blocks.filter(({ heading }) => heading === name);
  let page;
  await RECIPES[name](world, (substitutions) => (page = follow(world, own, substitutions)));
  page.expectEnd();
});
