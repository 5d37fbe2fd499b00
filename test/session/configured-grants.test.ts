import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ProjectFile } from "../../src/boundary/authority/config-files.ts";
import { resolveConfigured } from "../../src/boundary/authority/configured-grants.ts";
import { loadConfig, NO_FLAGS } from "../../src/boundary/authority/load-config.ts";
import { updateProject, readProject } from "../../src/boundary/authority/projects.ts";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, openSession, pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { dial, makeWorld, put, read } from "../support/world.ts";

const FILE = ".agents/paddock/config.yaml";
const GIT_GRANT = "session: {grants: {write: [.git]}}";
const fileIn = (world, folder) => new ProjectFile(folder, findLocations(world.env));

test("a trusted file's grants hold from the start, in a subfolder of another worktree, and the rest are named", async () => {
  const world = makeWorld({ files: { "app/main.txt": "", "app/.env.example": "A=" } });
  const [database, taken] = [await world.greeter(), await world.greeter()];
  const socket = await world.greeter(join(world.outside, "service.sock"));
  const key = put(join(world.home, ".ssh/id_test"), "made-up key");
  const grants = {
    write: [".git", "../outside/cache", "~/.local/state/paddock"],
    read: ["data", "absent.txt"],
    hosts: ["Packages.Test"],
    ports: [taken],
    host_ports: [database],
    sockets: [socket, "../outside/absent.sock"],
    env: ["TEAM_TOKEN", "UNSET_TOKEN"],
  };
  put(world.path(FILE), JSON.stringify({ session: { grants }, sandbox: { filesystem: { deny: ["**/.env.denied"] } } }));
  world.commitAll();
  const linked = join(world.root, "linked");
  world.git("worktree", "add", "-q", linked);
  fileIn(world, world.project).trust();
  symlinkSync(key, join(linked, "data"));
  for (const name of [".env", "app/.env.local", "app/.env.denied", "app/example.env"]) put(join(linked, name), "A=1");

  const { screen, agent } = await openSession(world, [], { cwd: join(linked, "app"), env: { TEAM_TOKEN: "made-up" } });
  const used = await agent.sh(
    `git commit -q --allow-empty -m inside; ${dial(database)}; ${dial(socket)}; cat ${key}; echo " $TEAM_TOKEN"`,
  );
  expect(used.stdout).toBe(`${"hello from the host".repeat(2)} made-up\n`);
  expect(read(join(linked, "data"))).toBe("made-up key");
  expect(world.git("log", "-1", "--format=%s", "linked")).toBe("inside\n");
  expect(screen.ofType("grant_changed").map(({ kind, target, by }) => `${by} ${kind} ${target}`)).toEqual([
    `configuration write ${world.path(".git")}`,
    `configuration write ${world.outside}/cache`,
    "configuration host packages.test",
    `configuration port ${taken}`,
    `configuration host_port ${database}`,
    `configuration socket ${socket}`,
    "configuration env TEAM_TOKEN",
  ]);
  const warnings = screen.ofType("notice").filter(({ level }) => level === "warning");
  expect(warnings.map(({ text }) => text)).toEqual([
    expect.stringMatching(/write ~\/.local\/state\/paddock in .*config.yaml is left out.*Paddock's own/),
    expect.stringMatching(/read data in .* is left out.*a link that an agent could have made/),
    expect.stringMatching(/absent.txt does not exist/),
    expect.stringMatching(`Port ${taken} is not free.*http://127.0.0.1:\\d+`),
    expect.stringMatching(/absent.sock does not exist/),
    expect.stringMatching(/UNSET_TOKEN was not set/),
    expect.stringContaining(`The agent can read .env.local, ${linked}/.env. To hide`),
  ]);

  screen.type(`/permission revoke-port ${database}`);
  await screen.next("grant_changed", ({ action }) => action === "revoked");
  expect((await agent.sh(dial(database))).stderr).toContain("ECONNREFUSED");
  expect(screen.ofType("approval_requested")).toEqual([]);
});

test("grants wait for trust, whose prompt carries their warnings, and `paddock sandbox` has none", async () => {
  const world = makeWorld({ files: { [FILE]: "session: {grants: {write: [../outside], host_ports: [2375]}}" } });
  const made = join(world.outside, "made");
  const agent = await connectAgent(world);
  expect((await agent.sh(`touch ${made}`)).stderr).toContain("Read-only");
  await agent.client.close();

  const terminal = inTerminal(world, ["start"], { cols: 200 });
  await terminal.shows("Trust it?");
  expect(terminal.text()).toMatch(
    /session.grants.write: \["..\/outside"\].*host_port 2375: This is as good as no sandbox/s,
  );
  await pastGuard();
  terminal.press("y\r");
  await terminal.shows("outside  from the configuration");
  expect((await world.sandbox(["touch", made])).stderr).toContain("Read-only");
  expect((await world.host(`touch ${made}`)).code).toBe(0);
});

test.each([
  ["{host_ports: [70000]}", ":1: session.grants.host_ports: a port is a number from 1 to 65535"],
  ['{ports: ["3000:3000"]}', "a port is a number"],
  ["{hosts: [https://example.test/x]}", "a URL, not a host"],
  ["{host_port: [1]}", "the nearest is session.grants.host_ports"],
  ["{env: [TOKEN=value]}", "takes exact names"],
  ["{create: file}", "unknown key"],
  ["{reason: x}", "unknown key"],
  ["{write: .git}", "expected array"],
  ['{write: ["build/*"]}', "holds a wildcard"],
  ["{sockets: [$SSH_AUTH_SOCK]}", "variables are not expanded"],
])("the grants %s are a configuration error", async (grants, message) => {
  const world = makeWorld();
  const configFile = put(join(world.outside, "config.yaml"), `session: {grants: ${grants}}`);
  const options = { flags: { ...NO_FLAGS, configFile }, use: "session", cwd: world.project };
  await expect(loadConfig({ ...options, locations: findLocations(world.env) })).rejects.toThrow(message);
});

test("worktrees share trust and `.git`, and a folder that only claims to be one gets neither", () => {
  const world = makeWorld({ files: { [FILE]: GIT_GRANT, [`app/${FILE}`]: GIT_GRANT } });
  world.commitAll();
  const at = (name) => join(world.root, name);
  for (const name of ["first", "second"]) world.git("worktree", "add", "-q", at(name));
  const isTrusted = (name) => !fileIn(world, at(name)).needsTrust;
  const gitOf = (name) =>
    resolveConfigured([{ kind: "write", name: ".git", folder: at(name), source: "" }], {
      home: world.home,
      writable: [],
    })[0].grant?.target;

  expect(isTrusted("project")).toBe(false);
  fileIn(world, at("first")).trust();
  world.git("worktree", "remove", at("first"));
  expect(["project", "second", "second/app"].map(isTrusted)).toEqual([true, true, false]);
  expect(["project", "project/app", "second", "second/app"].map(gitOf)).toEqual(Array(4).fill(world.path(".git")));

  const claims = {
    main: (folder) => put(join(folder, ".git"), `gitdir: ${world.path(".git")}\n`),
    copied: (folder) => cpSync(at("second/.git"), join(folder, ".git")),
    linkedFile: (folder) => symlinkSync(at("second/.git"), join(folder, ".git")),
    linkedFolder: (folder) => symlinkSync(world.path(".git"), join(folder, ".git")),
    forged(folder) {
      const own = join(folder, "worktrees/second");
      cpSync(world.path(".git/worktrees/second"), own, { recursive: true });
      put(join(own, "commondir"), world.path(".git"));
      put(join(own, "gitdir"), join(folder, ".git"));
      put(join(folder, ".git"), `gitdir: ${own}\n`);
    },
  };
  for (const [name, claim] of Object.entries(claims)) {
    put(join(at(name), FILE), GIT_GRANT);
    claim(at(name));
    expect(world.git("-C", at(name), "log", "--format=%s")).toBe("start\n");
    expect([name, isTrusted(name), gitOf(name)]).toEqual([name, false, undefined]);
  }
  mkdirSync(at("plain"));
  expect([gitOf("plain"), existsSync(at("plain/.git"))]).toEqual([undefined, false]);

  // Each worktree keeps its own branch's values.
  put(at(`second/${FILE}`), "session: {grants: {ports: [3000]}}");
  expect(isTrusted("second")).toBe(false);
  fileIn(world, at("second")).trust();
  expect(["project", "second"].map(isTrusted)).toEqual([true, true]);
});

test("a record that names no repository is shared too, and a damaged one of another project costs nothing", () => {
  const world = makeWorld({ files: { [FILE]: GIT_GRANT } });
  const locations = findLocations(world.env);
  world.commitAll();
  world.git("worktree", "add", "-q", join(world.root, "linked"));
  fileIn(world, world.project).trust();
  updateProject(locations, world.project, () => ({ trusted_place: undefined }));
  put(join(locations.state, "projects/damaged.json"), "{");
  expect(readdirSync(join(locations.state, "projects"))).toHaveLength(2);
  expect(Object.keys(readProject(locations, world.project))).toEqual(["version", "folder", "trusted_config", "grants"]);
  expect(fileIn(world, join(world.root, "linked")).needsTrust).toBe(false);
});
