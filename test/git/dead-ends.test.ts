// Each way in which git fails for the sandbox's sake names a request or a step that then works.
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { addSubmodule, grant, newRepository, onHost, works } from "../support/protections.ts";
import { makeWorld, put, read } from "../support/world.ts";

function makeRepository(files = {}) {
  const world = makeWorld({ files: { file: "1", ...files } });
  world.commitAll();
  return world;
}

/** Follows the one request that a failure suggests, and returns it. */
async function follow({ agent, asking }, script) {
  const { denied, stderr } = await agent.sh(script);
  expect(denied, stderr).toHaveLength(1);
  await asking("y", "request_access", denied[0].request);
  await works(agent, script);
  return denied[0].request;
}

test("a failure with no cause asks for the repository, and nothing asks for its settings", async () => {
  const world = makeRepository({ ".vscode/a": "1", ".vscode/b": "1" });
  await onHost(
    world,
    `${newRepository("../outside/lib")}; ${addSubmodule("../outside/lib", "lib")}; git init -q --bare ../outside/r.git
    git switch -qc other; echo 2 > .vscode/a; git rm -q .vscode/b; echo 2 > .vscode/c; git add -A; git commit -qm other
    git switch -q main; echo 2 > file`,
  );
  const session = await openSession(world);
  const { agent } = session;
  for (const script of ["git stash", "git -C . stash -u", "git branch a/b", "git remote add a https://example.test/a"])
    expect((await agent.sh(script)).denied?.[0].request.write, script).toEqual([world.path(".git")]);
  expect((await agent.sh("git switch absent")).denied).toBeUndefined();
  await follow(session, "git switch -c feat/x");
  expect((await follow(session, "git push -u ../outside/r.git HEAD")).write).toEqual([`${world.outside}/r.git`]);

  for (const script of ["sed -i s/a/b/ .git/config", "rm .git/config", "git rm -f lib", "git clean -fdx"]) {
    const { denied = [], hint } = await agent.sh(script);
    expect([denied.filter(({ request }) => request), hint], script).toEqual([[], expect.any(String)]);
  }
  const refused = await agent.call("write_file", { path: ".git/config", content: "" });
  expect(refused.error.hint).toMatch(/^Run `git config`/);

  await onHost(world, "git reset -q --hard; git -C lib checkout -q .");
  const { exit_code, denied, hint } = await agent.sh("git switch -q other");
  expect(hint, String(exit_code)).toMatch(/half done.*\.vscode\/b .*git restore/);
  await session.asking("y", "request_access", denied[0].request);
  await works(agent, "git restore -- .vscode/a .vscode/c; rm .vscode/b");
  expect([world.git("status", "--short"), read(world.path(".vscode/a"))]).toEqual(["", "2\n"]);
});

test("one request leads to a commit that is signed by gpg, or by an SSH key, and shows no private key", async () => {
  const world = makeRepository();
  // The usual home would share the sockets of the person who runs the tests.
  const env = { GNUPGHOME: `${world.home}/keys`, SSH_AUTH_SOCK: `${world.outside}/agent` };
  world.spawn("ssh-agent", ["-D", "-a", env.SSH_AUTH_SOCK]);
  world.cleanups.push(() => world.host("gpgconf --kill all", { env }));
  await onHost(
    world,
    `mkdir -m 700 ~/keys ~/.ssh; gpg -q --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519
    for key in held loose; do ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/$key; done
    until ssh-add -q ~/.ssh/held; do sleep 0.02; done`,
    { env },
  );
  const session = await openSession(world, [], { env });
  await grant(session.screen, ".git");
  const commit = "commit -q -S --allow-empty -m signed";
  const bySsh = (key) => `git -c gpg.format=ssh -c user.signingkey=$HOME/.ssh/${key}.pub ${commit}`;

  await follow(session, `git ${commit}`);
  await onHost(world, "git verify-commit HEAD", { env });
  await follow(session, bySsh("held"));
  expect(world.git("cat-file", "-p", "HEAD")).toContain("SSH SIGNATURE");
  expect((await session.agent.sh("cat ~/.ssh/held ~/keys/private-keys-v1.d/*")).stdout).toBe("");
  expect((await follow(session, bySsh("loose"))).read).toContain(`${world.home}/.ssh/loose`);
});

test("the person's ssh command holds, and ssh itself finds the proxy", async () => {
  const world = makeRepository();
  const seen = [];
  const port = await world.listen(
    createServer((socket) => socket.once("data", (data) => (seen.push(String(data)), socket.end()))),
  );
  const own = put(`${world.outside}/own`, '#!/bin/sh\n[ "$1" = host ] && exec sh -c "$2"\n', 0o755);
  world.git("config", "core.sshCommand", own);
  const { agent } = await openSession(world, ["-c", `sandbox.network.proxy.domains.allow=["127.0.0.1:${port}"]`]);
  expect((await works(agent, `git ls-remote host:${world.project}`)).stdout).toContain("refs/heads/main");

  await works(agent, `git -c core.sshCommand=${own} clone -q host:${world.project} /tmp/clone`);
  expect((await works(agent, "git -c core.sshCommand='echo mine >&2' ls-remote a:b 2>&1 || true")).stdout).toContain(
    "mine",
  );
  expect((await works(agent, "ssh -TG example.test")).stdout).toMatch(/^proxycommand .*connect\.js/m);

  for (const command of ["ssh", "ssh -F /dev/null"]) {
    world.git("config", "core.sshCommand", command);
    await agent.sh(`git ls-remote ssh://127.0.0.1:${port}/x`);
    expect(seen.splice(0), command).toEqual([expect.stringMatching(/^SSH-2/)]);
  }
});

test("with the grant, the person's hidden worktree, partial clone and submodule all stay whole", async () => {
  const world = makeRepository({ ".env": "KEY=1", ".agents/paddock/config.yaml": "version: 1\n" });
  const hidden = `${makeWorld({ under: "/tmp" }).outside}/tree`;
  await onHost(
    world,
    `git worktree add -q --detach ${hidden}; git branch bare $(git commit-tree -m bare $(git ls-tree HEAD | grep -v .agents | git mktree))
    git clone -q . ../outside/origin; ${newRepository("../outside/lib")}; ${addSubmodule("../outside/lib", "lib")}
    git remote add origin file://${world.outside}/origin
    cd ../outside/origin; git config uploadpack.allowFilter true; echo new > new; git add new; git commit -qm new`,
  );
  const { agent, screen } = await openSession(world, ["-c", "sandbox.filesystem.deny=[.env]"]);
  await grant(screen, ".git");

  const { hint } = await agent.sh("git add -A");
  await works(
    agent,
    `git add -A ${/`(-- .*?)`/.exec(hint)[1]}; ${/`(git update-index.*?)`/.exec(hint)[1]}; git add -A`,
  );
  await works(
    agent,
    `git worktree prune; git gc -q; git fetch -q --filter=blob:none origin
    git -c submodule.recurse=true reset -q --hard; git -C lib status -s`,
  );
  await onHost(world, `git -C ${hidden} status; git fsck; git show origin/main:new`);
  await expect.poll(() => world.git("worktree", "list")).toMatch(/tree .*HEAD\)\n/);
  expect(screen.ofType("protected_path_changed")).toEqual([]);

  expect((await agent.sh("git checkout -q bare")).hint).toContain("No grant opens");
  expect((await agent.sh("git checkout -q main")).hint).toContain("`git add` it");
  await works(agent, "git add .agents; git checkout -q main");
  expect((await agent.sh("git lfs install")).hint).toContain("--local");

  await works(agent, "git remote add other https://other.test/a; git config branch.main.pushRemote other");
  expect((await screen.next("protected_path_changed")).text).toContain("pushremote=other");
});
