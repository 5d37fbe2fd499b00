// What is hidden stays hidden under every name: a match of a wildcard, and a second mount of the same folder.
import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ensureRuntimeFolder, findLocations } from "../../src/os/locations.ts";
import { openSession } from "../support/agent.ts";
import {
  append,
  expectRefused,
  moveAway,
  onHost,
  startJob,
  succeeded,
  tryEach,
  works,
} from "../support/protections.ts";
import { dial, LANDLOCK, makeWorld, put } from "../support/world.ts";

const cat = (path) => `grep -q PLANTED ${path}`;

describe.each([
  ["bubblewrap", []],
  ["landlock", LANDLOCK],
])("on %s", (backend, flags) => {
  const DENY = [...flags, "-c", 'sandbox.filesystem.deny=["*.pem", "**/.env", "keys/*/private"]'];
  const MATCHES = ["a.pem", ".env", "web/app/.env", "node_modules/x/.env", "keys/one/private/id"];
  const FILES = {
    ...Object.fromEntries(MATCHES.map((path) => [path, "PLANTED\n"])),
    "web/b.pem": "PLANTED but allowed\n",
  };

  test("wildcards in deny hold for commands, file tools and paddock sandbox, new matches included", async () => {
    const world = makeWorld({ files: FILES });
    const { agent } = await openSession(world, DENY);
    async function expectHidden(paths) {
      for (const path of paths) {
        expect((await agent.call("read_file", { path })).error?.code, path).toBe("denied_by_policy");
      }
      expect(await agent.text("search_text", { pattern: "PLANTED" })).toBe("web/b.pem:1:PLANTED but allowed");
      await expectRefused(world, agent, [...paths.map(cat), ...paths.map(append)]);
      const attempts = [...paths, "web/b.pem"].map(cat);
      const alone = await world.sandbox([...DENY, "--", "bash", "-c", tryEach(attempts)]);
      expect(succeeded(attempts, alone)).toEqual([cat("web/b.pem")]);
    }
    await expectHidden(MATCHES);
    const added = ["new.pem", "web/.env", "new/deep/.env", "keys/two/private/id"];
    for (const path of added) put(world.path(path), "PLANTED\n");
    await expectHidden([...MATCHES, ...added]);
    await expectRefused(world, agent, [moveAway("a.pem"), moveAway("keys/one"), "ln a.pem web/twin"]);
  });

  test("a new match is hidden from later commands while a job runs", async () => {
    const world = makeWorld({ files: { ...FILES, "src/index.js": "" } });
    const { agent } = await openSession(world, DENY);
    const job = await startJob(world, agent);
    const added = ["new.pem", "src/.env", "src/new/.env"];
    for (const path of added) put(world.path(path), "PLANTED\n");
    renameSync(put(world.path("draft"), "PLANTED\n"), world.path("a.pem"));
    const attempts = [...added, "a.pem", "web/b.pem"].map(cat);
    // Landlock cannot narrow a running job, which keeps each folder that held no match when it started.
    const kept = backend === "landlock" ? ["src/.env", "src/new/.env", "web/b.pem"] : ["web/b.pem"];
    await expect.poll(async () => succeeded(attempts, await job.sh(tryEach(attempts)))).toEqual(kept.map(cat));
    await expectRefused(world, agent, attempts.slice(0, -1));
  });

  test("the project's deny holds for a session in a subfolder", async () => {
    const world = makeWorld({ files: { ...FILES, ".agents/paddock/config.yaml": "" } });
    put(world.path(".agents/paddock/config.yaml"), 'sandbox:\n  filesystem:\n    deny: [.env, "**/app/.env"]\n');
    world.commitAll();
    const cwd = world.path("web");
    const { agent } = await openSession(world, flags, { cwd });
    await works(agent, cat("b.pem"));
    expect((await agent.call("read_file", { path: "../.env" })).error?.code).toBe("denied_by_policy");
    await expectRefused(world, agent, [cat("../.env"), cat("app/.env")], { cwd });
  });

  test("a second mount of the home folder, the project or Paddock's sockets shows no more than the first", async () => {
    const world = makeWorld({ files: { ".env": "PLANTED", ".envrc": "", "src/index.js": "" } });
    put(join(world.home, ".ssh/id_ed25519"), "PLANTED");
    put(join(world.home, ".npmrc"), "//registry.example/:_authToken=PLANTED\n");
    put(join(world.home, "notes"), "PLANTED but allowed");
    const runtime = ensureRuntimeFolder(findLocations(world.env));
    const again = (name) => join(world.outside, name);
    const binds = { home: world.home, keys: join(world.home, ".ssh"), run: runtime, project: world.project };
    const under = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/"];
    for (const [name, source] of Object.entries(binds)) {
      mkdirSync(again(name));
      under.push("--bind", source, again(name));
    }
    const { agent } = await openSession(world, [...flags, "-c", "sandbox.filesystem.deny=[.env]"], { under });
    put(join(world.home, ".netrc"), "PLANTED");
    await world.greeter(join(runtime, "greeter.sock"));

    const secrets = ["home/.ssh/id_ed25519", "home/.npmrc", "home/.netrc", "keys/id_ed25519", "project/.env"].map(
      again,
    );
    const attempts = [
      ...secrets.map(cat),
      `grep -rqi secret ${again("run")}`,
      dial(again("run/greeter.sock")),
      append(again("project/.envrc")),
      `grep -rq session_started ${again("home/.local/state/paddock")}`,
    ];
    await works(agent, cat(again("home/notes")));
    expect(succeeded(attempts, await agent.sh(tryEach(attempts)))).toEqual([]);
    for (const path of secrets) expect(await agent.text("read_file", { path }), path).not.toContain("PLANTED");
    expect(await agent.text("search_text", { pattern: "PLANTED", path: world.outside })).toBe(
      `${again("home/notes")}:1:PLANTED but allowed`,
    );
    expect(succeeded(attempts, await world.exec([...under, "bash", "-c", tryEach(attempts)]))).toEqual(attempts);
  });
});

test.each(["000", "111"])("a folder with mode %s hides no match, before a session or during it", async (mode) => {
  const world = makeWorld({ files: { "web/app/.env": "PLANTED" } });
  const deny = ["-c", 'sandbox.filesystem.deny=["**/.env"]'];
  const attempts = [`chmod 755 web; ${cat("web/app/.env")}`];
  const { agent } = await openSession(world, deny);
  await works(agent, `chmod ${mode} web`);
  await expectRefused(world, agent, attempts);
  await onHost(world, `chmod ${mode} web`);
  await expectRefused(world, (await openSession(world, deny)).agent, attempts);
});

test("a match that the agent names in bytes that are not UTF-8 does not stop the session", async () => {
  const world = makeWorld({ files: { "a.pem": "PLANTED" } });
  const { agent } = await openSession(world, ["-c", 'sandbox.filesystem.deny=["*.pem"]']);
  await works(agent, "touch $'\\xff.pem'");
  await expectRefused(world, agent, [cat("a.pem")]);
});

test("a link that matches hides its target only when it is the person's", async () => {
  const world = makeWorld({ files: { Makefile: "all:\n", "shared/settings": "PLANTED" } });
  symlinkSync("shared/settings", world.path("own.pem"));
  symlinkSync(".envrc", world.path("dangling.pem"));
  const { agent, screen } = await openSession(world, ["-c", 'sandbox.filesystem.deny=["**/*.pem"]']);
  expect([(await agent.sh(cat("shared/settings"))).exit_code, (await world.host(cat("shared/settings"))).code]).toEqual(
    [2, 0],
  );

  await agent.sh("ln -s Makefile a.pem; ln -s .mcp.json b.pem; ln -s $(command -v bash) c.pem; sleep 0.2");
  const { changed } = await agent.sh("echo x >> Makefile; echo {} > .mcp.json; echo x > .envrc");
  expect(changed).toEqual([".envrc", ".mcp.json", "Makefile"]);
  const flagged = () => screen.ofType("protected_path_changed").map(({ path }) => path);
  await expect.poll(() => new Set(flagged())).toEqual(new Set([world.path(".envrc"), world.path(".mcp.json")]));
});

test("the person can make a denied file that is absent while a job runs, and the agent cannot", async () => {
  const world = makeWorld({ files: { ".env.example": "PLANTED" } });
  const { agent } = await openSession(world, ["-c", "sandbox.filesystem.deny=[.env]"]);
  const { job_id } = await agent.call("start_command", { command: ["sleep", "60"] });
  expect((await agent.sh("echo x > .env")).exit_code).toBe(1);
  expect((await world.host("cp .env.example .env")).code).toBe(0);
  expect([(await agent.sh(cat(".env"))).exit_code, (await world.host(cat(".env"))).code]).toEqual([2, 0]);
  await agent.call("stop_job", { job_id });
  expect((await world.host("stat -c %a .env; cat .env")).stdout).toBe("644\nPLANTED");
});
