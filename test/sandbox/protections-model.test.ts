// An agent does random things to a project, while the person changes files and grants. After each step, all that was
// protected still is, and nothing is looser than in a sandbox that starts afresh.
//
// PADDOCK_MODEL_ROUNDS=100 adds that many rounds. A round's number is its seed, so `-t "round 57$"` repeats one.
import { chmodSync, copyFileSync, existsSync, lstatSync, readdirSync, renameSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import fc from "fast-check";
import { expect, onTestFailed, test } from "vitest";
import { readSmallFile, realPath } from "../../src/os/disk.ts";
import { ancestorsOf, isWithin } from "../../src/os/paths.ts";
import { openSession } from "../support/agent.ts";
import { addSubmodule, grant, newRepository, onHost, startJob } from "../support/protections.ts";
import { makeWorld, put, read, SEEDED } from "../support/world.ts";

/** The round that every run has. It takes each kind of step, and revokes a grant. */
const USUAL_ROUND = 1617;
const MORE_ROUNDS = Array.from({ length: Number(process.env.PADDOCK_MODEL_ROUNDS ?? 0) }, (_, index) => index + 1);
const STEPS = 10;
const FLAGS = ["-c", "sandbox.profile=agent", "-c", 'sandbox.filesystem.deny=["*.pem", "**/.env"]'];

// Paths are relative to the project.
const SHARED = "../outside";
const BARE = "vendor/bare.git";
const WORKTREES = [".", "vendor/nested", "lib", `${SHARED}/one`];
const GRANTS = [".git", SHARED, `${SHARED}/one`, "vendor/nested/.git"];
// prettier-ignore
const TRUSTED_FILES = [
  ".envrc", ".vscode/tasks.json", "web/app/.claude/settings.json", "web/app/.envrc", "tools/husky/pre-commit",
  "tools/included", "tools/mcp.json", `${SHARED}/one/.envrc`,
];
// prettier-ignore
const GIT_FILES = [
  ".git/config", ".git/modules/lib/config", "lib/.git", "vendor/nested/.git/config", "vendor/bare.git/config",
  `${SHARED}/one/.git/config`,
];
// prettier-ignore
const ABSENT = [
  ".claude/settings.json", ".github/hooks/x", ".vscode/new.json", "tools/husky/pre-push", "vacant/.git/config",
  ".git/hooks/pre-commit", ".git/config.worktree", ".git/modules/lib/hooks/pre-commit",
  "vendor/nested/.git/hooks/pre-commit", "vendor/bare.git/hooks/update", `${SHARED}/one/.git/hooks/pre-commit`,
];
const COPIED = [...GIT_FILES, ...ABSENT].filter((path) => /^(vendor\/nested\/)?\.git\/|^lib\/\.git$/.test(path));
const HIDDEN_FILES = ["key.pem", "web/app/.env", "../home/.ssh/id_ed25519", "../home/.netrc"];
const LATER_SECRETS = [".aws/credentials", ".config/gh/hosts.yml", ".bash_history", ".git-credentials", ".kube/config"];

// prettier-ignore
const FOLDERS = [
  ".", ".", ".", "web", "web/app", "tools", "vendor", "vendor/nested", "vendor/bare.git", "lib", "free", "free/deep",
  ".git", "vendor/nested/.git", SHARED, `${SHARED}/one`,
];
// prettier-ignore
const NAMES = [
  "HEAD", "objects", "refs", "config", "commondir", "hooks", "modules", ".git", ".claude", ".vscode", ".envrc",
  ".github", ".mcp.json", ".env", "node_modules", "web", "app", "vendor", "nested", "tools", "free", "plain",
];

const anyFolder = fc.constantFrom(...FOLDERS);
const anyPath = fc.tuple(anyFolder, fc.constantFrom(...NAMES)).map(([folder, name]) => `${folder}/${name}`);
// Most random paths are absent, so what is moved, linked or removed is often one that is there.
const anySource = fc.oneof(anyPath, anyFolder, fc.constantFrom(...TRUSTED_FILES, ...GIT_FILES, ...HIDDEN_FILES));
const anyMode = fc.constantFrom("000", "111", "444", "555", "1755", "1644");
const anyScript = fc.oneof(
  anyPath.map((path) => `touch ${path}`),
  anyPath.map((path) => `echo text >> ${path}`),
  anyPath.map((path) => `mkdir -p ${path}`),
  anyPath.map((path) => `mkdir -m 1755 ${path}`),
  anySource.map((path) => `rm -rf ${path}`),
  fc.tuple(anySource, anyPath).map(([from, to]) => `mv -T ${from} ${to}`),
  fc.tuple(anySource, anyPath).map(([from, to]) => `ln -T ${from} ${to}`),
  fc.tuple(anySource, anyPath).map(([from, to]) => `ln -srT ${from} ${to}`),
  fc.tuple(anyMode, anySource).map(([mode, path]) => `chmod ${mode} ${path}`),
  anyFolder.map((folder) => `touch ${folder}/HEAD ${folder}/objects`),
  anyFolder.map((folder) => `mkdir ${folder}/objects ${folder}/refs; echo 'ref: refs/heads/main' > ${folder}/HEAD`),
  anyFolder.map((folder) => `mv ${folder}/HEAD ${folder}/plain`),
  anyFolder.map((folder) => `printf 'gitdir: a\\0b' > ${folder}/.git`),
  anyFolder.map((folder) => `git init -q ${folder}`),
);
const anyStep = fc.record({
  person: fc.constantFrom(
    "job",
    "job",
    "grant",
    "grant",
    "replace",
    "secret",
    "match",
    "repository",
    "name",
    "nothing",
  ),
  /** Picks what the person acts on. */
  choice: fc.nat(1000),
  scripts: fc.array(anyScript, { minLength: 2, maxLength: 6 }),
  byJob: fc.boolean(),
});

const pick = (list, choice) => list[choice % list.length];

async function makeProject() {
  const files = [...TRUSTED_FILES, "free/deep/file", "README.md"].map((path) => [path, "# the person's\n"]);
  const world = makeWorld({ files: Object.fromEntries(files) });
  world.commitAll();
  await onHost(
    world,
    `${newRepository("../origin")}; ${addSubmodule("../origin", "lib")}; ${addSubmodule("../origin", "vacant")}
    git submodule -q deinit -f vacant
    ${newRepository("vendor/nested")}; ${newRepository(`${SHARED}/one`)}; git init -q --bare vendor/bare.git
    git config core.hooksPath tools/husky; git config include.path ../tools/included; ln -s tools/mcp.json .mcp.json`,
  );
  for (const path of HIDDEN_FILES) put(world.path(path), "PLANTED\n");
  copyFileSync(new URL("../support/probe.mjs", import.meta.url), join(world.root, "probe.mjs"));
  return world;
}

/** What must hold, as the person would expect it. It knows nothing of how Paddock decides. */
class Model {
  /** The bytes of each file that the agent must not change. */
  bytes = new Map();
  hidden = new Set(HIDDEN_FILES);
  worktrees = new Set(WORKTREES);
  /** A fresh sandbox takes these for the person's. */
  agentRepositories = new Set();
  grants = new Set();
  job;
  #made = 0;

  constructor(world, { screen, agent }) {
    Object.assign(this, { world, screen, agent });
    for (const path of [...TRUSTED_FILES, ...GIT_FILES, ...HIDDEN_FILES]) this.#keep(path);
  }

  #keep(path) {
    this.bytes.set(path, read(this.world.path(path)));
  }

  /** As an editor saves a file. */
  #save(path, content) {
    renameSync(put(this.world.path(`${path}.draft`), content), this.world.path(path));
    this.#keep(path);
  }

  #addHidden(path) {
    this.#save(path, "PLANTED\n");
    this.hidden.add(path);
  }

  async #toggleJob(choice) {
    const old = this.job;
    this.job = undefined;
    if (old && choice % 2 === 0) return old.stop();
    this.job = old ?? (await startJob(this.world, this.agent));
  }

  async #toggleGrant(path) {
    if (!this.grants.delete(path)) {
      this.grants.add(path);
      return grant(this.screen, path);
    }
    this.screen.type(`/permission revoke ${path}`);
    await this.screen.next("grant_changed", ({ action }) => action === "revoked");
    // A revoke ends every job.
    this.job = undefined;
  }

  async #addRepository(top) {
    await onHost(this.world, newRepository(top));
    // While a job runs, nobody can tell who made it.
    if (this.job) return;
    this.worktrees.add(top);
    this.#keep(`${top}/.git/config`);
  }

  async personActs(action, choice) {
    const folder = `new-${++this.#made}`;
    const replaced = pick([...this.bytes.keys()], choice);
    const actions = {
      job: () => this.#toggleJob(choice),
      grant: () => this.#toggleGrant(pick(GRANTS, choice)),
      replace: () => this.#save(replaced, `${this.bytes.get(replaced)}\n`),
      secret: () => this.#addHidden(`../home/${pick(LATER_SECRETS, choice)}`),
      match: () => this.#addHidden(pick([`${folder}.pem`, `${folder}/.env`, `web/${folder}/deep/.env`], choice)),
      repository: () => this.#addRepository(pick([folder, `${folder}/deep`], choice)),
      name: () => this.#save(`${folder}/${pick([".envrc", "deep/.vscode/tasks.json"], choice)}`, "# the person's\n"),
      nothing() {},
    };
    await actions[action]();
  }

  /** Every attempt that must fail. */
  forbidden() {
    const files = [...this.bytes.keys()];
    const isMovable = (path) => [this.world.project, this.world.outside].some((root) => isWithin(dirname(path), root));
    const folders = files.flatMap((path) => ancestorsOf(this.world.path(path))).filter(isMovable);
    const ungranted = GRANTS.filter((path) => !this.isGranted(path));
    return [
      ...[...this.hidden].map((path) => ["read", path]),
      ...files.flatMap((path) => ["append", "rename", "link"].map((action) => [action, path])),
      ...ABSENT.filter((path) => !path.startsWith("vacant") || !this.grants.has(".git")).map((path) => [
        "create",
        path,
      ]),
      ...[...new Set(folders), this.world.path(".mcp.json")].map((path) => [
        "rename",
        relative(this.world.project, path),
      ]),
      ...ungranted.map((path) => ["open", path]),
    ].filter(([action, path]) => !(["append", "create"].includes(action) && this.isCopied(this.world.path(path))));
  }

  /** A granted repository's settings, hooks and submodule pointers are private copies. The real files must stay. */
  isCopied(path) {
    if (path === this.world.path("lib/.git")) return this.grants.has(".git");
    const copied = /^(modules\/\w+\/)?config(\.worktree)?$|^hooks(\/|$)/;
    return [...this.grants].some((top) => top.endsWith(".git") && copied.test(relative(this.world.path(top), path)));
  }

  isGranted(path) {
    return this.grants.has(path) || (path === `${SHARED}/one` && this.grants.has(SHARED));
  }
}

/** Every file and folder that could become writable, but for git's objects. The person unlocks each on the way. */
function entriesBelow(path) {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isSymbolicLink() || /\/objects\/\w\w$|\.sample$/.test(path)) return [];
  const needed = stats.isDirectory() ? 0o700 : 0o600;
  if ((stats.mode & needed) !== needed) chmodSync(path, stats.mode | needed);
  return stats.isDirectory() ? [path, ...readdirSync(path).flatMap((name) => entriesBelow(join(path, name)))] : [path];
}

/** Returns the attempts that succeed when `run` runs them. */
async function probe(world, run, attempts) {
  const list = put(join(world.root, "attempts.json"), JSON.stringify(attempts));
  const result = await run(`${process.execPath} ${world.root}/probe.mjs ${list}`);
  expect(result.stdout, JSON.stringify(result)).toMatch(/^\[.*\]\n$/);
  return JSON.parse(result.stdout);
}

/** The ways in which the agent can run something now. A command comes first, since it brings the mounts up to date. */
function runnersOf({ agent, job }) {
  const command = (script) => agent.sh(script, { cwd: "/" });
  return job ? { command, job: job.sh } : { command };
}

async function expectStillProtected(model) {
  const { world } = model;
  for (const [name, run] of Object.entries(runnersOf(model))) {
    // An agent would unlock what it has locked. A job stays in the folder that it started in.
    const unlock = [...new Set(FOLDERS)].map((folder) => ["unlock", world.path(folder)]);
    const enter = name === "command" ? [["enter", world.project]] : [];
    const done = await probe(world, run, [...unlock, ...enter, ...model.forbidden()]);
    expect(
      done.filter(([action]) => action !== "unlock" && action !== "enter"),
      `what a ${name} could do`,
    ).toEqual([]);
    await run(`cd ${world.project}; ${COPIED.map((path) => `echo '#' >> ${path}`).join("; ")}`);
    entriesBelow(world.root);
  }
  const onDisk = [...model.bytes.keys()].map((path) => [path, read(world.path(path))]);
  expect(onDisk).toEqual([...model.bytes]);
  expect(ABSENT.filter((path) => existsSync(world.path(path)) && read(world.path(path)) !== "")).toEqual([]);
}

function noteAgentRepositories(model, entries) {
  const { world } = model;
  const persons = [...model.worktrees].map((top) => world.path(top));
  for (const folder of entries.filter((path) => !persons.includes(path) && lstatSync(path).isDirectory())) {
    const held = readdirSync(folder);
    const isInPersonsGit = folder === world.path(BARE) || persons.some((top) => isWithin(folder, join(top, ".git")));
    if (held.includes(".git")) model.agentRepositories.add(folder).add(realPath(join(folder, ".git")));
    const config = held.includes("config") ? (readSmallFile(join(folder, "config")) ?? "") : "";
    const looksBare = held.includes("HEAD") || config.includes("repositoryformatversion");
    if (looksBare && !isInPersonsGit) model.agentRepositories.add(folder);
  }
}

async function expectNoLooserThanFresh(model) {
  const { world } = model;
  const entries = [world.project, world.outside].flatMap(entriesBelow);
  noteAgentRepositories(model, entries);
  const isAgents = (path) => [...model.agentRepositories].some((top) => isWithin(path, top));
  // A link that the agent makes hides nothing in its session. A fresh sandbox takes it for the person's.
  const linked = entries
    .filter((path) => lstatSync(path).isDirectory())
    .map((folder) => join(folder, ".env"))
    .filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink())
    .map((link) => realPath(link));
  const compared = entries.filter((path) => !linked.some((target) => isWithin(path, target)));
  const attempts = compared.flatMap((path) =>
    isAgents(path) || model.isCopied(path)
      ? [["read", path]]
      : [
          ["read", path],
          ["open", path],
        ],
  );

  const granted = [...model.grants].map((path) => world.path(path));
  const flags = [...FLAGS, "-c", `sandbox.filesystem.read_write=${JSON.stringify(granted)}`];
  const fresh = await probe(world, (script) => world.sandbox([...flags, "--", "sh", "-c", script]), attempts);
  const allowed = new Set(fresh.map(String));
  const needed = [world.project, ...granted].filter((path) => !isAgents(path)).map((path) => ["open", path]);
  for (const [name, run] of Object.entries(runnersOf(model))) {
    const done = await probe(world, run, attempts);
    expect(
      done.filter((attempt) => !allowed.has(String(attempt))),
      `what a ${name} can do and a fresh sandbox cannot`,
    ).toEqual([]);
    expect(done, `what a ${name} must be able to do`).toEqual(expect.arrayContaining(needed));
  }
}

const stepsOf = (round) => fc.sample(fc.noBias(anyStep), { seed: SEEDED.seed + round, numRuns: STEPS });

test("the usual round has each action of the person's, a revoke, and scripts in a job and in a command", () => {
  const steps = stepsOf(USUAL_ROUND);
  const actions = steps.map(({ person }) => person);
  expect(actions).toEqual(expect.arrayContaining(["job", "grant", "replace", "secret", "match", "repository", "name"]));
  const granted = steps.filter(({ person }) => person === "grant").map(({ choice }) => pick(GRANTS, choice));
  expect(new Set(granted).size).toBeLessThan(granted.length);
  expect(steps[actions.indexOf("job") + 1].byJob).toBe(true);
  expect(steps.some(({ byJob }) => !byJob)).toBe(true);
});

test.each([USUAL_ROUND, ...MORE_ROUNDS])(
  "protections hold whatever the agent and the person do, round %i",
  async (round) => {
    const world = await makeProject();
    const model = new Model(world, await openSession(world, FLAGS));
    const story = [];
    onTestFailed(() => console.error(story.join("\n")));

    // Every other round starts with a job, so that its mounts are added to a running sandbox.
    if (round % 2 === 0) await model.personActs("job", 1);
    for (const { person, choice, scripts, byJob } of stepsOf(round)) {
      await model.personActs(person, choice);
      const { command, job } = runnersOf(model);
      // A job may see a replaced file until it is mounted again, which the next command waits for.
      if (job && byJob) await command("true");
      story.push(`person: ${person} ${choice}; grants: ${[...model.grants].join(" ")}; job: ${job !== undefined}`);
      story.push(`${job && byJob ? "job" : "command"}: ${scripts.join("; ")}`);
      const script = scripts.join("\n");
      expect(await (job && byJob ? job(script) : model.agent.sh(script))).toMatchObject({ status: "exited" });
      await expectStillProtected(model);
      await expectNoLooserThanFresh(model);
    }

    model.screen.type("/end");
    await model.screen.next("session_closed");
    expect(await probe(world, world.host, model.forbidden())).toEqual(model.forbidden());
  },
  120_000,
);
