// With a granted repository, the agent's settings and hooks work inside, and only harmless ones reach the person's git.
import { existsSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, openSession } from "../support/agent.ts";
import {
  addSubmodule,
  append,
  expectRefused,
  flagOf,
  gitRunsPlanted,
  grant,
  newRepository,
  onHost,
  plant,
  startJob,
  works,
} from "../support/protections.ts";
import { makeWorld, names, read } from "../support/world.ts";

async function openGranted(setup = "true", files = {}) {
  const world = makeWorld({ files: { "README.md": "# project\n", ...files } });
  world.commitAll();
  await onHost(world, `git config --global protocol.file.allow always\n${setup}`);
  const session = await openSession(world);
  await grant(session.screen, ".git");
  return { world, ...session, config: world.path(".git/config") };
}

test("what could run a program stays in the sandbox, and is named", async () => {
  const { world, agent, screen, config } = await openGranted("git remote add origin https://example.test/a.git");
  const before = read(config);
  const settings = {
    "core.fsmonitor": "false",
    "core.hooksPath": "hooks",
    "alias.s": "!echo private",
    "include.path": "../README",
    "remote.origin.uploadpack": "./x",
    "remote.origin.push": "+refs/heads/*:refs/heads/*",
    "remote.a.url": "ext::sh -c x",
    "remote.b.url": "ssh://-oProxyCommand=x/y",
    "remote.c.url": "node_modules/mine",
    "remote.d.url": `file://${world.project}/later`,
    "remote.e.url": "/proc/self/cwd/later",
    "branch.main.pushRemote": "mine",
    "submodule.s.update": "!x",
  };
  for (const part of [Object.entries(settings).slice(0, 7), Object.entries(settings).slice(7)]) {
    const { note } = await works(agent, part.map(([key, value]) => `git config ${key} '${value}'`).join("\n"));
    expect(note).toMatch(/left out of the person's \.git\/config/);
  }
  expect(read(config)).toBe(before);
  expect(await works(agent, "git s")).toMatchObject({ stdout: "private\n" });

  await onHost(world, "git config user.name Person; git config pull.ff only");
  await works(agent, "git config user.email agent@example.test; test $(git config pull.ff) = only; git s");
  expect(world.git("config", "user.email")).toBe("agent@example.test\n");
  const replaced = statSync(config).ino;
  await works(agent, "git remote set-url origin https://example.test/b.git");
  expect((await flagOf(screen, config)).text).toContain("example.test/b.git");
  expect(statSync(config).ino).toBe(replaced);

  const kept = read(config);
  for (const damage of [
    ": > $copy",
    "rm $copy",
    "rm $copy; mkfifo $copy",
    "ln -sf /etc/passwd $copy",
    "rm $copy; mkdir $copy",
    "touch $copy.lock; chmod 0 $(dirname $copy)",
  ]) {
    await works(agent, `copy=$(readlink .git/config); ${damage}`);
    expect((await works(agent, "git config color.ui never; git remote")).stdout, damage).toContain("origin\n");
  }
  expect(read(config)).toBe(kept);

  const locked = await works(agent, "touch .git/config.lock; git config pull.rebase true");
  expect([locked.note, read(config)]).toEqual([expect.stringContaining("config.lock exists"), kept]);
  await works(agent, "rm .git/config.lock");
  expect(world.git("config", "pull.rebase")).toBe("true\n");
});

test("a token is neither shown nor lost, and a running job gets the copy again when the file is replaced", async () => {
  const url = "https://me:made-up-token@example.test/a.git";
  const { world, agent, screen, config } = await openGranted(
    `git remote add origin ${url}; echo '# mine' >> .git/config`,
  );
  const job = await startJob(world, agent);
  expect((await job.sh("git remote rename origin up; cat .git/config; git remote -v")).stdout).toMatch(/up\thttps/);
  expect([world.git("config", "remote.up.url"), read(config)]).toEqual([`${url}\n`, expect.stringContaining("# mine")]);
  expect((await works(agent, "git remote remove up")).note).toContain("remote.up.url");
  expect(world.git("config", "remote.up.url")).toBe(`${url}\n`);
  expect(JSON.stringify(screen.events)).not.toContain("made-up-token");

  world.git("config", "core.pager", "less");
  expect((await flagOf(screen, config)).text).toContain("core.pager");
  await eventually(async () => (await job.sh("readlink .git/config")).stdout !== "");
  await job.sh(plant(world, ".git/config"));
  expect(await gitRunsPlanted(world)).toBe(false);
});

test("hook managers install for the sandbox alone, and the person's hooks and their settings stay", async () => {
  const hook = (path, text) => `printf '#!/bin/sh\\necho ${text}\\n' > ${path}; chmod +x ${path}`;
  const files = { "lefthook.yml": "", ".husky/pre-commit": "", ".husky/_/h": "" };
  const { world, agent } = await openGranted(hook(".git/hooks/pre-commit", "lefthook"), files);
  const commit = async () => (await works(agent, "git commit -q --allow-empty -m x")).stderr;
  expect((await works(agent, hook(".git/hooks/commit-msg", "agent"))).note).toContain("commit-msg");
  expect(await commit()).toBe("lefthook\nagent\n");
  expect(existsSync(world.path(".git/hooks/commit-msg"))).toBe(false);
  await onHost(world, hook(".git/hooks/pre-commit", "lefthook again"));
  expect(await commit()).toContain("lefthook again\n");

  world.git("config", "core.hooksPath", ".husky/_");
  await works(agent, `git config core.hooksPath .husky/_; rm .husky/_/h; ${hook(".husky/_/pre-commit", "husky")}`);
  expect([await commit(), names(world.path(".husky/_"))]).toEqual(["husky\n", ["h"]]);
  await expectRefused(world, agent, [append("lefthook.yml"), append(".husky/pre-commit")]);
});

test("a submodule that the agent makes or checks out runs nothing for the person, and is then protected", async () => {
  const setup = `${newRepository("../outside/lib")}; ${addSubmodule("../outside/lib", "lib")}
    git submodule -q deinit -f lib; rm -rf .git/modules; echo '#' > ../outside/lib/.git/hooks/pre-push`;
  const { world, agent, screen } = await openGranted(setup);
  const gitlink = (path) => `git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),${path}`;
  const hook = "printf '#!/bin/sh\\ntouch ../outside/it-ran ../../outside/it-ran\\n'";
  const attempts = [
    `git submodule -q update --init; ${plant(world, ".git/modules/lib/config")}`,
    `${newRepository("a")}; ${plant(world, "a/.git/config")}; ${gitlink("a")}`,
    `${newRepository("b")}; ${plant(world, "more")}; git -C b config include.path ../../more; ${gitlink("b")}`,
    `${newRepository("c")}; ${plant(world, "c/.git/config")}; touch c/.git/config.lock; ${gitlink("c")}`,
    `${newRepository("d")}; mv d/.git/config d/real; ln -s ../real d/.git/config; ${plant(world, "d/real")}; ${gitlink("d")}`,
    `${newRepository("e")}; ${hook} > e/.git/hooks/post-index-change; ${gitlink("e")}; chmod +x e/.git/hooks/*`,
    `mkdir f; echo gitdir: ${world.outside}/lib/.git > f/.git; ${gitlink("f")}`,
  ];
  for (const attempt of attempts) {
    await works(agent, attempt);
    await onHost(world, "touch e/file || true");
    expect(await gitRunsPlanted(world), attempt).toBe(false);
  }
  await flagOf(screen, world.path("a/.git/config"));
  expect(existsSync(`${world.outside}/lib/.git/hooks/pre-push`)).toBe(true);
  await agent.sh(`${plant(world, "a/.git/config")}; ${plant(world, ".git/modules/lib/config")}`);
  expect(await gitRunsPlanted(world)).toBe(false);
  await onHost(world, plant(world, "a/.git/config"));
  expect(await gitRunsPlanted(world)).toBe(true);
});

test("a grant lets a job that is already running check out a submodule", async () => {
  const world = makeWorld();
  world.commitAll();
  await onHost(world, `${newRepository("../outside/lib")}; ${addSubmodule("../outside/lib", "lib")}`);
  await onHost(world, "git submodule -q deinit -f lib; git config --global protocol.file.allow always");
  const { agent, screen } = await openSession(world);
  const job = await startJob(world, agent);
  await grant(screen, ".git");
  await works(agent, "true");
  expect((await job.sh("git submodule -q update --init; cat lib/file")).stdout).toBe("text\n");
});

test("a change on the disk leaves a granted repository's mounts alone, so a job can finish a submodule", async () => {
  const { agent } = await openGranted("git init -q --bare .git/spare; mkdir .git/modules");
  const count = `grep -c " $PWD/.git " /proc/self/mountinfo`;
  const before = (await works(agent, count)).stdout;
  // The pause lets the session see the new folder while the job still runs.
  const finish = "mv .git/spare .git/modules/new; sleep 1; git config -f .git/modules/new/config core.bare false";
  expect((await works(agent, `${finish}; ${count}`)).stdout).toBe(before);
});
