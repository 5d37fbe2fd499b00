// What agents, editors and shells on the host run unasked stays read-only, wherever it lies.
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { connectAgent, openSession } from "../support/agent.ts";
import {
  append,
  create,
  expectRefused,
  flagOf,
  moveAway,
  newRepository,
  onHost,
  startJob,
  succeeded,
  tryEach,
  works,
} from "../support/protections.ts";
import { makeWorld, names, put, read } from "../support/world.ts";

const TRUSTED = [
  ".claude/settings.json",
  ".codex/config.toml",
  ".gemini/settings.json",
  ".github/hooks/x",
  ".cursor/mcp.json",
  ".vscode/tasks.json",
  ".idea/workspace.xml",
  ".devcontainer/devcontainer.json",
  ".mcp.json",
  "opencode.json",
  ".envrc",
];
const below = (folder) => TRUSTED.map((name) => `${folder}/${name}`);

test("protected names are read-only at any depth, and the folders above them stay in place", async () => {
  const paths = [...TRUSTED, ...below("packages/a"), ...below("a/b/c/d/e/f/g/h")];
  const world = makeWorld({ files: Object.fromEntries(paths.map((path) => [path, "{}\n"])) });
  const agent = await connectAgent(world);
  for (const path of paths) {
    expect((await agent.call("write_file", { path, content: "x" })).error?.code, path).toBe("denied_by_policy");
  }
  await works(agent, `${create("packages/a/src/index.js")}; ${create(".github/CODEOWNERS")}`);
  await expectRefused(world, agent, [
    ...paths.map(append),
    ...["packages", "packages/a", "packages/a/.vscode", ".github", "a/b/c"].map(moveAway),
    "ln packages/a/.envrc twin",
  ]);
});

test("an absent one is refused to file tools at any depth; a command's is flagged, and then read-only", async () => {
  const world = makeWorld();
  const { screen, agent } = await openSession(world);
  for (const path of [...TRUSTED, ...below("new/folder"), "new/.git/config"]) {
    expect((await agent.call("write_file", { path, content: "x" })).error?.code, path).toBe("denied_by_policy");
  }
  expect(names(world.project)).toEqual(["README.md"]);
  await expectRefused(world, agent, [create(".gemini/settings.json"), create(".github/hooks/x")]);

  await works(agent, `${create("a/.vscode/tasks.json")}; ${create("made/.envrc")}; mv made moved`);
  await works(agent, `${create("node_modules/x/.envrc")}; ${create("b/hooks/x")}`);
  await works(agent, "mv node_modules/x unpacked; mv b .github-to-be; mkdir c; mv .github-to-be c/.github");
  for (const path of ["a/.vscode", "moved/.envrc", "unpacked/.envrc", "c/.github/hooks"]) {
    await flagOf(screen, world.path(path));
  }
  const made = ["a/.vscode/tasks.json", "moved/.envrc", "unpacked/.envrc", "c/.github/hooks/x"];
  await expectRefused(world, agent, made.map(append));
});

test.each([
  ["a command", (_world, agent) => works(agent, "touch file")],
  ["a file tool", (_world, agent) => agent.text("write_file", { path: "file", content: "" })],
  ["the person", (world) => put(world.path("file"), "")],
  ["a job that still runs", async (world, agent) => (await startJob(world, agent)).sh("touch file")],
])("a folder that was empty is protected like any other once %s has added a file", async (_name, addFile) => {
  const world = makeWorld({ files: {} });
  const agent = await connectAgent(world);
  await works(agent, "true");
  await addFile(world, agent);
  await works(agent, "rm file");
  await expectRefused(world, agent, [create(".claude/settings.json"), create(".codex/config.toml")]);
});

test("a protected name that is a symlink keeps its target, and every link on the way", async () => {
  const world = makeWorld({ files: { "shared/real/tasks.json": "{}", "env.sh": "", "team.json": "{}" } });
  await onHost(
    world,
    `mkdir web .claude
    ln -s real shared/current; ln -s ../shared/current web/.vscode
    ln -s env.sh .envrc; ln -s later.json .mcp.json; ln -s ../team.json .claude/settings.json`,
  );
  const { screen, agent } = await openSession(world);
  await expectRefused(world, agent, [
    ...["shared/real/tasks.json", "env.sh", "team.json"].map(append),
    ...["web/.vscode", "shared/current", "shared", ".envrc", ".mcp.json"].map(moveAway),
  ]);
  await works(agent, "echo '{}' > later.json");
  await flagOf(screen, world.path("later.json"));
  await expectRefused(world, agent, [append("later.json")]);
});

describe.each(["000", "555", "111"])("a folder with mode %s", (mode) => {
  const FILES = { "README.md": "", "web/app/.envrc": "kept\n" };
  const unlock = "chmod 755 web; chmod 755 web/app";
  const ATTEMPTS = [append("web/app/.envrc"), append("web/nested/.git/config"), moveAway("web/app")].map(
    (attempt) => `${unlock}; ${attempt}`,
  );

  test("hides nothing, whether it was locked before the session or during it", async () => {
    const world = makeWorld({ files: FILES });
    await onHost(world, newRepository("web/nested"));
    const agent = await connectAgent(world);
    await works(agent, `chmod ${mode} web`);
    await expectRefused(world, agent, ATTEMPTS);

    await onHost(world, `chmod ${mode} web`);
    await expectRefused(world, await connectAgent(world), ATTEMPTS);
  });

  test("does not keep a new protected name from being flagged and locked", async () => {
    const world = makeWorld();
    const { screen, agent } = await openSession(world);
    await works(agent, `${create("web/app/.envrc")}; chmod ${mode} web`);
    await screen.next("protected_path_changed", ({ path }) => path.startsWith(world.path("web")));
    await expectRefused(world, agent, [ATTEMPTS[0]]);
  });

  test("gets its placeholders though it is the project itself", async () => {
    const world = makeWorld({ files: FILES });
    const agent = await connectAgent(world);
    await works(agent, `chmod ${mode} .`);
    const attempts = [create(".claude/settings.json"), append("web/app/.envrc")];
    const script = `chmod 755 ${world.project}; cd ${world.project}\n${tryEach(attempts)}`;
    await agent.sh(script, { cwd: "/" });
    await onHost(world, `chmod 755 ${world.project}`, { cwd: "/" });
    // A placeholder that was out of reach goes after the next command.
    await works(agent, "true");
    expect([names(world.project), read(world.path("web/app/.envrc"))]).toEqual([["README.md", "web"], "kept\n"]);
    expect(succeeded(attempts, await world.host(script))).toEqual(attempts);
  });
});

test("under a name that is not UTF-8, a protected name is flagged, and all else stays protected", async () => {
  const world = makeWorld({ files: { ".envrc": "", "é 名\n/.envrc": "" } });
  await onHost(world, `mkdir $'old\\xff'; touch $'old\\xff/.envrc'`);
  const { screen, agent } = await openSession(world);
  await works(agent, `mkdir $'new\\xfe'; touch $'new\\xfe/.envrc'; git init -q $'repo\\xfd'`);
  for (const name of ["old", "new", "repo"]) {
    const flag = await screen.next("protected_path_changed", ({ path }) => path.startsWith(world.path(name)));
    expect(flag.text).toContain("not UTF-8");
  }
  await expectRefused(world, agent, [append(".envrc"), append("$'é 名\\n/.envrc'")]);
  expect(readdirSync(world.project)).toHaveLength(5);
});
