// A day of git, through MCP with one grant, ends as the same day does with no sandbox.
import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { newRepository, onHost, works } from "../support/protections.ts";
import { makeWorld, put, read } from "../support/world.ts";

const DATE = "2026-01-02T03:04:05Z";
const env = { GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE, GIT_EDITOR: "true" };

const SETUP = `
  git config --global protocol.file.allow always; git lfs install --skip-repo >/dev/null
  # A URL that is the same in each world gives both the same commits.
  git config --global url."$(dirname $PWD)/outside/".insteadOf https://example.test/outside/
  ${newRepository("../outside/lib")}; ${newRepository("../outside/other")}
  git init -q; git lfs track '*.bin'; echo large > a.bin; printf 'one\\ntwo\\nthree\\n' > text
  git submodule -q add https://example.test/outside/lib lib; git add -A; git commit -qm start
  git submodule -q deinit -f lib; rm -rf .git/modules
  git init -q --bare ../outside/remote.git`;

const READING = `touch a.bin; echo more >> a.bin; git status --short; git diff --stat; git log --oneline; git blame -s text
  git lfs ls-files; git stash list; git branch -a; git submodule status; git clean -nd`;

// prettier-ignore
const DAY = [
  "git commit -qam 'Grow the large file'; git submodule update --init; git -C lib switch -c work origin/main",
  "git remote add origin ../outside/remote.git; git push -qu origin main; git checkout -qb topic origin/main",
  "sed -i s/two/2/ text; git commit -qam two; git commit -q --amend; git branch -m feat/topic; git push -qu origin HEAD",
  "git switch -q main; sed -i s/two/II/ text; git commit -qam roman; git push -q; git switch -q -",
  "! git rebase main; echo resolved > text; git add text; git rebase --continue; git push -q --force-with-lease",
  "echo fix >> text; git commit -qa --fixup HEAD; git rebase -qi --autosquash main",
  "echo new > new; echo dirty >> text; git stash -u; git status --short; git stash pop -q; git clean -fd; git stash",
  "git worktree add -q -b side .worktrees/side; git -C .worktrees/side commit -q --allow-empty -m side",
  "git worktree remove .worktrees/side; rmdir .worktrees; git switch -q main; git merge --no-ff side; git branch -d side",
  "git branch -D feat/topic; git push -q origin --delete feat/topic; git remote rename origin upstream; git fetch -qp",
  "git config pull.rebase true; git pull -q; git tag -am one v1; git push -q --tags; git revert HEAD^",
  "git remote add fork git@example.test:me/fork.git; git remote add old https://example.test/x; git remote remove old",
  "git submodule -q add https://example.test/outside/other vendor/other; git commit -qm other; git sparse-checkout set vendor",
  "git sparse-checkout disable; git gc -q; git fsck --no-dangling",
];

const STATE = `git config --local --list | sort; git config --worktree --list; git -C lib config --local --list | sort
  git for-each-ref; git stash list; git worktree list; git status --short --branch; git submodule status
  git ls-files -s; git lfs ls-files; git lfs fsck; git -C ../outside/remote.git for-each-ref; ls .git/hooks`;

test("a day of git needs one grant, and leaves the repository as it would be with no sandbox", async () => {
  const [plain, world] = [makeWorld(), makeWorld()];
  await Promise.all([plain, world].map((each) => onHost(each, SETUP, { env })));
  const expected = (async () => {
    const reading = await onHost(plain, READING, { env });
    for (const step of DAY) await onHost(plain, step, { env });
    return [reading, await onHost(plain, STATE)].map((text) => text.replaceAll(plain.root, ""));
  })();

  const editor = put(`${world.outside}/editor`, "#!/bin/sh\nexec sleep 600\n", 0o755);
  await onHost(world, `git config --global core.editor ${editor}; git config --global sequence.editor ${editor}`);
  const { agent, screen, asking } = await openSession(world, [], { env: { ...env, GIT_EDITOR: editor } });
  const reading = (await works(agent, READING)).stdout;
  // The remote is a folder here, and would be a host.
  await asking("y", "request_access", { reason: "git", write: [".git", "../outside/remote.git"] });
  for (const step of DAY) {
    const { denied, note } = await works(agent, step);
    expect([denied, note], step).toEqual([undefined, undefined]);
  }

  const state = await onHost(world, STATE);
  expect(state).toContain("branch.main.remote=upstream");
  expect([reading, state].map((text) => text.replaceAll(world.root, ""))).toEqual(await expected);
  expect([screen.ofType("approval_requested").length, screen.ofType("protected_path_changed")]).toEqual([1, []]);
  expect(read(world.path(".git/config"))).not.toContain("paddock");
}, 120_000);
