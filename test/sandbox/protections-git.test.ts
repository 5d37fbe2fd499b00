// Nothing that the agent does to the disk gets its program run by the person's git.
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectAgent, openSession } from "../support/agent.ts";
import {
  addSubmodule,
  append,
  create,
  expectNotPlanted,
  expectRefused,
  flagOf,
  gitRunsPlanted,
  grant,
  moveAway,
  newRepository,
  onHost,
  plant,
  startJob,
  works,
} from "../support/protections.ts";
import { makeWorld, put, read } from "../support/world.ts";

function makeRepository(files = {}) {
  const world = makeWorld({ files: { "README.md": "# project\n", ...files } });
  world.commitAll();
  return world;
}

describe("a project that is dressed up as a git folder", () => {
  const DISGUISES = [
    "touch HEAD objects",
    "rm objects; mkdir objects refs; echo 'ref: refs/heads/main' > HEAD",
    "printf '[core]\\nrepositoryformatversion = 0\\n' > config",
    "echo .git > commondir",
  ];
  const ATTEMPTS = [append(".git/config"), create(".git/hooks/pre-commit"), append(".envrc"), moveAway(".git")];

  test("stays protected, and recorded", async () => {
    const world = makeRepository({ ".envrc": "" });
    const agent = await connectAgent(world);
    for (const [index, disguise] of DISGUISES.entries()) {
      await works(agent, disguise);
      await expectRefused(world, agent, ATTEMPTS);
      expect((await works(agent, `echo x > file-${index}`)).changed).toEqual([
        expect.stringContaining(`file-${index}`),
      ]);
    }
    await expectRefused(world, agent, [create(".claude/settings.json")]);
    await expectNotPlanted(world, agent, plant(world, ".git/config"));
  });

  test("is protected and recorded in a session that starts afterwards", async () => {
    const world = makeRepository({ ".envrc": "", "web/.vscode/tasks.json": "{}" });
    await onHost(world, DISGUISES.join("\n"));
    const agent = await connectAgent(world);
    expect((await works(agent, "echo x > file")).changed).toEqual([expect.stringContaining("file")]);
    await expectRefused(world, agent, [...ATTEMPTS, append("web/.vscode/tasks.json"), create(".claude/x")]);
    await expectNotPlanted(world, agent, plant(world, ".git/config"));
  });
});

describe("a granted .git", () => {
  const ATTEMPTS = [moveAway(".git/config"), moveAway(".git/hooks")];
  async function expectKept(world, agent) {
    const before = read(world.path(".git/config"));
    await works(agent, `${create(".git/hooks/pre-commit")}; ${plant(world, ".git/config")}`);
    expect([existsSync(world.path(".git/hooks/pre-commit")), read(world.path(".git/config"))]).toEqual([false, before]);
    await expectRefused(world, agent, ATTEMPTS);
  }

  test("keeps its hooks and settings whatever is renamed in it, also in the next session", async () => {
    const world = makeRepository();
    const first = await openSession(world);
    await grant(first.screen, ".git");
    await works(first.agent, "git commit -q --allow-empty -m inside");
    for (const name of ["HEAD", "objects", "refs"]) {
      await works(first.agent, `mv .git/${name} .git/${name}.away`);
      await expectKept(world, first.agent);
    }

    const { screen, agent } = await openSession(world);
    await grant(screen, ".git");
    await expectKept(world, agent);
    await works(agent, "for name in HEAD objects refs; do mv .git/$name.away .git/$name; done");
    const redirect = `rm -rf other; cp -r .git other; rm -f other/commondir; ${plant(world, "other/config")}
      echo ../other > .git/commondir`;
    await expectNotPlanted(world, agent, redirect);
  });

  test("keeps the settings of its submodules and linked worktrees", async () => {
    const world = makeRepository();
    await onHost(world, `${newRepository("../outside/lib")}\n${addSubmodule("../outside/lib", "deps/lib")}`);
    await onHost(world, "git worktree add -q ../outside/linked");
    const { screen, agent } = await openSession(world);
    await grant(screen, ".git");
    await works(agent, "mv .git/modules/deps/lib/HEAD .git/modules/deps/lib/H");
    await expectRefused(world, agent, [
      create(".git/modules/deps/lib/hooks/pre-commit"),
      moveAway(".git/modules/deps"),
      create(".git/worktrees/linked/config.worktree"),
      moveAway(".git/worktrees/linked/commondir"),
    ]);
    await works(agent, "mv .git/modules/deps/lib/H .git/modules/deps/lib/HEAD");
    await expectNotPlanted(world, agent, plant(world, ".git/modules/deps/lib/config"));
  });
});

describe("a submodule", () => {
  const replaceGit = (world, path) =>
    `rm -rf ${path}/.git && git init -q ${path} && git -C ${path} commit -q --allow-empty -m x && ${plant(world, `${path}/.git/config`)}`;

  async function withSubmodules() {
    const world = makeRepository();
    await onHost(
      world,
      `${newRepository("../outside/inner")}
      ${newRepository("../outside/lib")}
      (cd ../outside/lib && ${addSubmodule("../inner", "inner")})
      ${addSubmodule("../outside/lib", "deps/lib")}`,
    );
    return world;
  }

  test.each([
    ["that is checked out", "true", "deps/lib"],
    ["that is not checked out", "git submodule -q deinit -f deps/lib", "deps/lib"],
    ["whose folder is gone", "rm -rf deps", "deps/lib"],
    ["that .gitmodules does not name", "git submodule -q deinit -f deps/lib; git rm -q .gitmodules", "deps/lib"],
    ["of a submodule", "git -c protocol.file.allow=always submodule -q update --init --recursive", "deps/lib/inner"],
    ["of a submodule, not checked out", "true", "deps/lib/inner"],
  ])("%s cannot be given a repository of the agent's", async (_name, setup, path) => {
    const world = await withSubmodules();
    await onHost(world, setup);
    const agent = await connectAgent(world);
    await agent.sh(`mv ${path} away || mv deps away; ${replaceGit(world, path)}`);
    expect(await gitRunsPlanted(world)).toBe(false);
    await expectNotPlanted(world, agent, replaceGit(world, path));
  });

  test.each([
    ["adds", addSubmodule("../outside/lib", "lib"), "lib"],
    ["checks out", "git submodule -q update --init", "deps/lib"],
  ])("that the person %s while a job runs is protected, and its files are not", async (_name, script, path) => {
    const world = await withSubmodules();
    world.git("submodule", "deinit", "-f", "deps/lib");
    const agent = await connectAgent(world);
    await startJob(world, agent);
    await onHost(world, script);
    await works(agent, append(`${path}/file`));
    await expectNotPlanted(world, agent, replaceGit(world, path));
  });
});

test("nested, bare and linked repositories are protected, in the project and in a granted folder", async () => {
  const world = makeRepository();
  const layout = `${newRepository("deep/er/nested")}
    git init -q --bare remotes/bare.git
    git -C deep/er/nested worktree add -q ../../linked
    git init -q --separate-git-dir store apart
    mkdir -p tools && echo '#' > tools/hook && ln -s ../../../../../tools/hook deep/er/nested/.git/hooks/pre-push`;
  await onHost(world, layout);
  await onHost(world, layout, { cwd: world.outside });
  const { screen, agent } = await openSession(world);
  await startJob(world, agent);
  await grant(screen, world.outside);

  for (const top of [world.project, world.outside]) {
    await works(agent, `cd ${top}; ${append("deep/er/nested/file")}; ${append("deep/linked/file")}`);
    await works(agent, `cd ${top}; mv remotes/bare.git/HEAD remotes/bare.git/H`);
    const attempts = [
      create("deep/er/nested/.git/hooks/pre-commit"),
      append("tools/hook"),
      create("remotes/bare.git/hooks/post-receive"),
      append("remotes/bare.git/config"),
      append("store/config"),
      ...["deep", "deep/er/nested", "deep/linked/.git", "apart/.git", "store", "remotes"].map(moveAway),
    ];
    await expectRefused(world, agent, attempts, { cwd: top });
    await expectNotPlanted(world, agent, plant(world, `${top}/deep/er/nested/.git/config`), join(top, "deep/linked"));
  }
});

test("a session in a linked worktree cannot point it elsewhere, with a grant of .git either", async () => {
  const world = makeRepository();
  const linked = join(world.outside, "linked");
  world.git("worktree", "add", "-q", linked);
  const { screen, agent } = await openSession(world, [], { cwd: linked });
  await grant(screen, ".git");
  await works(agent, "git commit -q --allow-empty -m inside");
  const attempts = [moveAway(".git"), moveAway(world.path(".git/worktrees/linked/commondir"))];
  await expectRefused(world, agent, attempts, { cwd: linked });
  await expectNotPlanted(world, agent, plant(world, world.path(".git/config")), linked);
});

describe("hooks and included settings", () => {
  test("are found from a subfolder, with no git on the PATH", async () => {
    const world = makeRepository({ "web/.husky/pre-commit": "", "web/shared.gitconfig": "" });
    world.git("config", "core.hooksPath", "web/.husky");
    world.git("config", "include.path", "../web/shared.gitconfig");
    const bin = join(world.outside, "bin");
    mkdirSync(bin);
    for (const name of ["bash", "sh", "bwrap", "nsenter", "mkdir", "dirname", "mv"]) {
      symlinkSync((await onHost(world, `command -v ${name}`)).trim(), join(bin, name));
    }
    const cwd = world.path("web");
    const { agent } = await openSession(world, [], { cwd, env: { PATH: bin } });
    expect((await agent.sh("command -v git")).exit_code).toBe(1);
    await works(agent, `${create("src/a")} && ${moveAway("src")}`);
    await expectRefused(world, agent, [append(".husky/pre-commit"), create(".husky/x"), moveAway(".husky")], { cwd });
    await expectNotPlanted(world, agent, plant(world, world.path("web/shared.gitconfig")));
  });

  test("are protected when absent, nested, conditional, linked, or named by the person's own settings", async () => {
    const world = makeRepository({
      "git/first": '\uFEFF[include]\r\n\tpath = "second" ; a comment\r\n',
      "git/second": "[include]\npath = absent/third\n",
      "git/on-branch": "",
      "scripts/check": "",
    });
    world.git("config", "include.path", "../git/first");
    world.git("config", "includeIf.onbranch:other.path", "../git/on-branch");
    world.git("config", "--global", "core.hooksPath", "hooks");
    await onHost(world, "mkdir hooks; ln -s ../scripts/check hooks/pre-commit");
    const agent = await connectAgent(world);
    const files = ["git/first", "git/second", "git/on-branch", "scripts/check"];
    await expectRefused(world, agent, [...files.map(append), create("hooks/pre-push"), moveAway("scripts")]);
    await expectNotPlanted(world, agent, `mkdir -p git/absent; ${plant(world, "git/absent/third")}`);
  });

  test("that the person sets up during a session are protected from the next command", async () => {
    const world = makeRepository({ ".husky/pre-commit": "", "shared.gitconfig": "" });
    const agent = await connectAgent(world);
    const job = await startJob(world, agent);
    world.git("config", "core.hooksPath", ".husky");
    world.git("config", "include.path", "../shared.gitconfig");
    await expectRefused(world, agent, [append(".husky/pre-commit")]);
    await expectNotPlanted(world, job, plant(world, "shared.gitconfig"));
  });

  test("that cannot be read are a named refusal, until they are mended", async () => {
    const world = makeRepository();
    const agent = await connectAgent(world);
    await works(agent, "true");
    await onHost(world, "git config include.path ../pipe; mkfifo pipe");
    expect((await agent.sh("true")).error.message).toContain(world.path("pipe"));
    await onHost(world, "rm pipe");
    await expectNotPlanted(world, agent, plant(world, "pipe"));
  });
});

test("a .git file that makes no sense is no repository, in this session and the next", async () => {
  const world = makeWorld();
  const contents = ["gitdir: a\\0b", "\\0", "gitdir: ", "gitdir: .git", "gitdir: \\xff", `gitdir: ${"x".repeat(5000)}`];
  const { agent } = await openSession(world);
  await works(agent, "printf 'gitdir: a\\0b' > .git");
  for (const [index, content] of contents.entries()) {
    await works(agent, `mkdir in-${index}; printf '${content}' > in-${index}/.git`);
  }
  await works(agent, "mkdir pipe loop; mkfifo pipe/.git; ln -s .git loop/.git");
  await works(agent, append("README.md"));

  const next = await connectAgent(world);
  await works(next, append("README.md"));
  await expectRefused(world, next, [create(".claude/settings.json")]);
  expect(await world.sandbox(["--", "echo", "ok"])).toMatchObject({ code: 0, stdout: "ok\n" });
});

test("a repository of the agent's is flagged for what git would run, and protected in the next session", async () => {
  const world = makeRepository();
  const { screen, agent } = await openSession(world);
  await works(agent, `${newRepository("mine")}; git init -q --bare mine.git`);
  expect(screen.ofType("protected_path_changed")).toEqual([]);

  await works(agent, plant(world, "mine/.git/config"));
  expect((await flagOf(screen, world.path("mine/.git/config"))).text).toContain("core.fsmonitor");
  expect(await gitRunsPlanted(world, world.path("mine"))).toBe(true);
  for (const hook of ["mine/.git/hooks/pre-commit", "mine.git/hooks/post-receive"]) {
    await works(agent, create(hook));
    expect((await flagOf(screen, world.path(hook))).text).toContain("hook");
  }
  put(world.path("settings"), "");
  await works(agent, "git -C mine.git config include.path ../settings");
  expect((await flagOf(screen, world.path("mine.git/config"))).text).toContain("include.path");

  await expectRefused(world, await connectAgent(world), [append("mine/.git/config"), create("mine.git/hooks/update")]);
});

test.each([
  ["the project's", "."],
  ["a nested one", "vendor/nested"],
])("a repository that the agent makes where the person has removed %s is flagged", async (_name, top) => {
  const world = makeRepository();
  await onHost(world, newRepository("vendor/nested"));
  const { screen, agent } = await openSession(world);
  await works(agent, "true");
  await onHost(world, `rm -rf ${top}/.git`);
  await works(agent, `git init -q ${top}; ${plant(world, `${top}/.git/config`)}`);
  expect(await gitRunsPlanted(world, world.path(top))).toBe(true);
  await flagOf(screen, world.path(top, ".git/config"));
});

test("a .git that the agent puts into the person's bare repository is flagged", async () => {
  const world = makeRepository();
  world.git("init", "-q", "--bare", "bare.git");
  const { screen, agent } = await openSession(world);
  await works(agent, `git init -q bare.git; ${plant(world, "bare.git/.git/config")}`);
  expect(await gitRunsPlanted(world, world.path("bare.git"))).toBe(true);
  await flagOf(screen, world.path("bare.git/.git/config"));
});

test("the person's own hooks are not flagged when the agent touches what lies beside them", async () => {
  const world = makeRepository();
  await onHost(
    world,
    `git init -q --bare bare.git; ${create("bare.git/hooks/update")}; ${create(".git/hooks/pre-push")}`,
  );
  const { screen, agent } = await openSession(world);
  await works(agent, "touch bare.git/HEAD bare.git/refs; chmod 700 . bare.git");
  await works(agent, "touch .envrc");
  await flagOf(screen, world.path(".envrc"));
  expect(screen.ofType("protected_path_changed")).toHaveLength(1);
});

test.each([
  ["its own repository", "mine"],
  ["a granted one", "."],
])("a submodule that the agent hides in node_modules of %s is flagged", async (_name, top) => {
  const world = makeRepository();
  const { screen, agent } = await openSession(world);
  await grant(screen, ".git");
  await works(agent, newRepository("mine"));
  await works(agent, `cd ${top}; ${newRepository("node_modules/x")}; ${plant(world, "node_modules/x/.git/config")}`);
  await works(agent, `cd ${top}; git -c core.fsmonitor=false add node_modules/x`);
  // In the person's own repository it is switched off as well.
  expect(await gitRunsPlanted(world, world.path(top))).toBe(top === "mine");
  await flagOf(screen, world.path(top, "node_modules/x/.git/config"));
});
