// Ordinary work beside the protections runs with no prompt, and leaves nothing of Paddock's in the project.
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { addSubmodule, create, flagOf, newRepository, onHost, startJob, works } from "../support/protections.ts";
import { makeWorld, names, put, read, treeOf } from "../support/world.ts";

async function endUnasked(screen) {
  screen.type("/end");
  await screen.next("session_closed");
  expect(screen.ofType("approval_requested")).toEqual([]);
}

test.each([
  ["an empty folder", {}],
  ["a folder with files", { "README.md": "" }],
])("git init in %s, and commits in later commands", async (_name, files) => {
  const world = makeWorld({ files });
  const { screen, agent } = await openSession(world);
  await works(agent, "git init -q");
  await works(agent, "echo 1 > file; git add -A; git commit -qm first");
  await works(agent, "git checkout -qb topic; echo 2 > file; git commit -qam second; git config user.name Other");
  await endUnasked(screen);
  expect(world.git("log", "--format=%s")).toBe("second\nfirst\n");
  expect(names(world.project)).toEqual([".git", ...Object.keys(files), "file"]);
  expect(screen.ofType("protected_path_changed")).toEqual([]);
});

test.each([false, true])("clone, check out another branch, and delete the clone (beside a job: %s)", async (hasJob) => {
  const world = makeWorld();
  world.commitAll();
  await onHost(
    world,
    `${create("origin/.vscode/tasks.json")}; ${create("origin/web/.envrc")}; ${newRepository("origin")}
    cd origin; git checkout -qb other; git rm -qr web; echo other > .vscode/tasks.json; git commit -qam other
    git checkout -q main`,
    { cwd: world.outside },
  );
  const before = treeOf(world.project);
  const { screen, agent } = await openSession(world);
  if (hasJob) await startJob(world, agent);
  await works(agent, "git clone -q ../outside/origin vendor/clone");
  await works(agent, "git -C vendor/clone checkout -q other");
  expect(read(world.path("vendor/clone/.vscode/tasks.json"))).toBe("other\n");
  await works(agent, "mv vendor/clone vendor/renamed");
  await works(agent, "git -C vendor/renamed checkout -q main; git -C vendor/renamed commit -q --allow-empty -m x");
  await works(agent, "rm -rf vendor");
  await endUnasked(screen);
  expect(treeOf(world.project)).toEqual(before);
});

test("npm installs and removes a package that ships .vscode", async () => {
  const world = makeWorld({ files: { "package.json": "{}" } });
  const files = { "package.json": '{"name":"tiny","version":"1.0.0"}', ".vscode/tasks.json": "{}", ".envrc": "" };
  for (const [name, content] of Object.entries(files)) put(join(world.outside, "package", name), content);
  await onHost(world, "tar czf tiny.tgz package", { cwd: world.outside });
  const { screen, agent } = await openSession(world);
  await works(agent, "npm install --offline --no-audit --no-update-notifier ../outside/tiny.tgz");
  expect(read(world.path("node_modules/tiny/.vscode/tasks.json"))).toBe("{}");
  await works(agent, "rm -rf node_modules");
  await endUnasked(screen);
  expect(screen.ofType("protected_path_changed")).toEqual([]);
  expect(names(world.project)).toEqual(["package-lock.json", "package.json"]);
});

test("a workflow can be added by a command or a file tool, and is all that is left", async () => {
  const world = makeWorld();
  const { screen, agent } = await openSession(world);
  await works(agent, create(".github/workflows/x.yml"));
  await agent.text("write_file", { path: ".github/workflows/y.yml", content: "on: push\n" });
  await works(agent, "mv .github/workflows/x.yml .github/workflows/z.yml");
  await endUnasked(screen);
  expect(treeOf(world.project).map(([path, mode]) => [path, mode.length === 5 ? mode.slice(0, 2) : "file"])).toEqual([
    [".github", "40"],
    [".github/workflows", "40"],
    [".github/workflows/y.yml", "file"],
    [".github/workflows/z.yml", "file"],
    ["README.md", "file"],
  ]);
});

test("git status is clean inside with a submodule that is not checked out, and nothing is left", async () => {
  const world = makeWorld();
  world.commitAll();
  await onHost(
    world,
    `${newRepository("../outside/lib")}; ${addSubmodule("../outside/lib", "lib")}
    git submodule -q deinit -f lib; git config core.hooksPath tools/hooks; git config include.path ../local.gitconfig
    echo local.gitconfig > .git/info/exclude`,
  );
  const before = treeOf(world.project);
  const { screen, agent } = await openSession(world);
  expect((await works(agent, "git status --short --branch")).stdout).toBe("## main\n");
  await endUnasked(screen);
  expect(treeOf(world.project)).toEqual(before);
});

test.each([false, true])("undo takes back a new .envrc (beside a job: %s)", async (hasJob) => {
  const world = makeWorld();
  const { screen, agent } = await openSession(world);
  if (hasJob) await startJob(world, agent);
  await works(agent, `echo '. x' > .envrc; ${create("web/.vscode/tasks.json")}`);
  await flagOf(screen, world.path(".envrc"));
  await works(agent, "true");
  screen.type("/undo");
  await screen.answer("y");
  await screen.next("undone");
  await works(agent, "test ! -e .envrc; test ! -e web");
  screen.type("/end");
  await screen.next("session_closed");
  expect(names(world.project)).toEqual(["README.md"]);
});

test("a build that copies editor settings can be cleaned, and so can a virtual environment that ships them", async () => {
  const world = makeWorld({ files: { "a/.vscode/tasks.json": "{}", ".venv/lib/site-packages/p/.vscode/x": "" } });
  const { agent, screen } = await openSession(world);
  await agent.sh("mkdir dist && cp -r a dist/");
  expect((await screen.next("protected_path_changed")).path).toBe(world.path("dist/a/.vscode"));
  expect(await agent.sh("rm -rf dist .venv")).toMatchObject({ exit_code: 0, stderr: "" });
});
