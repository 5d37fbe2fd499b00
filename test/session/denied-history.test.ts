import { readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEntry } from "../../src/confined/history/entries.ts";
import { Recorder } from "../../src/confined/history/recorder.ts";
import { ProjectHistory } from "../../src/session/history/project-history.ts";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { LANDLOCK, makeWorld, put, read } from "../support/world.ts";

const denying = (paths) => ["-c", `sandbox.filesystem.deny=${JSON.stringify(paths)}`];

/** As editors do. */
function saveByRename(world, name, content) {
  renameSync(put(join(world.outside, "draft"), content), world.path(name));
}

function allIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return paths.map((path) => (statSync(path).isFile() ? read(path) : "")).join("\n");
}

test.each([
  ["bubblewrap", []],
  ["landlock", LANDLOCK],
])("on %s a denied or hidden file is never recorded or undone, however it is saved", async (_, flags) => {
  const files = { ".env": "KEY=old", kubeconfig: "old", npmrc: "fund=false\n", "src/plain": "old\n" };
  const world = makeWorld({ files });
  const env = { KUBECONFIG: world.path("kubeconfig"), NPM_CONFIG_USERCONFIG: world.path("npmrc") };
  const { agent, screen } = await openSession(world, [...flags, ...denying([".env", "later", "vault", "**/*.pem"])], {
    env,
  });
  await agent.sh("echo 1 > src/step");

  const { job_id } = await agent.call("start_command", { shell: "echo up; sleep 60" });
  await screen.next("command_output");
  const secrets = {
    ".env": "KEY=PLANTED-1",
    kubeconfig: "PLANTED-2",
    later: "PLANTED-3",
    "vault/key": "PLANTED-4",
    npmrc: "//registry.test/:_authToken=PLANTED-5\n",
  };
  await world.host("rmdir later; rm -f later; mkdir -p vault");
  for (const [name, content] of Object.entries(secrets)) saveByRename(world, name, content);
  saveByRename(world, "src/plain", "VISIBLE\n");
  await agent.call("stop_job", { job_id });
  await agent.sh("echo 3 > src/step");

  screen.type("/diff");
  await screen.next("reply");
  const seen = [
    JSON.stringify(screen.events),
    ["sessions", "history"].map((name) => allIn(join(findLocations(world.env).state, name))).join(),
    (await world.run(["diff"])).stdout,
  ];
  for (const text of seen) expect([text.includes("VISIBLE"), text.match(/PLANTED-\d/g)]).toEqual([true, null]);

  screen.type(`/undo ${screen.ofType("files_changed").length}`);
  await screen.answer("y");
  await screen.next("undone");
  expect(read(world.path("src/plain"))).toBe("old\n");
  expect(Object.keys(secrets).map((name) => read(world.path(name)))).toEqual(Object.values(secrets));
});

test("the tracker leaves out what matches a wildcard, with no mask to help it", () => {
  const world = makeWorld({ files: { "a/old.pem": "PLANTED", "a/kept": "" } });
  const denies = { filesystem: { deny: [] }, denyGlobs: [{ base: world.project, parts: ["**", "*.pem"] }] };
  const roots = [{ path: world.project, denies }];
  const history = new ProjectHistory(findLocations(world.env), world.project);
  history.open(roots, true);
  const recorder = new Recorder(history.store, roots);
  world.cleanups.push(() => recorder.close());
  recorder.cut(roots, {}, Infinity);
  for (const name of ["a/old.pem", "a/é.pem", "keys.pem/inner"]) put(world.path(name), "PLANTED again");
  put(world.path("a/kept"), "VISIBLE");
  recorder.cut(roots, {}, Infinity);
  expect(history.store.journal.records.map(({ paths }) => paths)).toEqual([["a/kept"]]);
  expect(allIn(history.store.folder).match(/VISIBLE|PLANTED/g)).toEqual(["VISIBLE"]);
});

test("a folder that has become a link leads the tracker to no denied file", () => {
  const world = makeWorld({ files: { "vault/key": "PLANTED", "open/key": "VISIBLE" } });
  for (const name of ["link", "Vault"]) symlinkSync("vault", world.path(name));
  const isDenied = (path) => path === world.path("vault/key");
  const contentAt = (name) => readEntry(world.path(name), statSync(world.path(name)), isDenied)?.content?.toString();
  expect(["open/key", "link/key", "Vault/key"].map(contentAt)).toEqual(["VISIBLE", undefined, undefined]);
});

test("undo leaves a file that has been denied since its step", async () => {
  const world = makeWorld({ files: { a: "1", b: "1" } });
  const agent = await connectAgent(world);
  await agent.sh("printf 2 | tee a b");
  await agent.client.close();
  const { code, stdout } = await world.run(["undo", "--yes", ...denying(["b"])]);
  expect([code, read(world.path("a")), read(world.path("b"))]).toEqual([0, "1", "2"]);
  expect(stdout).toContain("b is denied now, and stays as it is.");
  await (await connectAgent(world, ["--root", world.project, ...denying(["b"])])).sh("true");
  expect((await world.run(["diff", "--only", "1", "--", "b"])).stdout).toBe("# b: denied now, so not shown\n");
});

test("a project below a denied folder still has checkpoints", async () => {
  const world = makeWorld({ files: { "inner/a": "1" } });
  const { agent } = await openSession(world, denying([world.project]), { cwd: world.path("inner") });
  expect((await agent.sh("echo 2 > a")).changed).toEqual(["a"]);
});
