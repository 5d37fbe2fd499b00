// Follows docs/compose.md on a real Docker engine. The steps build on each other, and need ports 443 and 8765.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, before, describe, test } from "node:test";
import { approved, signIn, siteWith, untilReady } from "../clients.mjs";
import { failingTools, NOT_ON_LANDLOCK } from "./full-tools.mjs";
import { makeCertificate, startCaddy, writeTraefikOverride } from "./proxies.mjs";
import { copyCheckout, IMAGE, PIN, remove, setVariable, sh, TARGET, up } from "./stack.mjs";

const NETRC = "machine example.org password made-up";
const UNIX_SOCKET = `python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/tmp/socket")'`;
const TERMINAL = "python3 -c 'import os; os.openpty()'";
const fullOnly = { skip: TARGET !== "full" };

let site, agent, stopCaddy;

async function succeeds(script) {
  const result = await agent.sh(script);
  assert.equal(result.exit_code, 0, JSON.stringify(result));
  return result.stdout?.trim();
}

async function isRefused(script) {
  const result = await agent.sh(script);
  assert.match(result.stderr ?? "", /Permission denied|Read-only|No such file|out of pty/, JSON.stringify(result));
  assert.notEqual(result.exit_code, 0);
}

async function restart(options) {
  await up(options);
  await untilReady(site);
}

async function secretsAreClosed() {
  assert.doesNotMatch(JSON.stringify(await agent.sh("cat ~/.netrc /persist/credentials/netrc")), /made-up/);
  assert.equal((await agent.call("list_directory", { path: "~/.ssh" })).error.code, "denied_by_policy");
  await isRefused("touch /persist/paddock/config.yaml");
  const { stdout } = await agent.sh("cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | sort -u");
  assert.match(stdout, /^HOME=/m);
  assert.ok(!stdout.includes(PIN), "The sandbox can read the PIN.");
}

async function approvalWorks() {
  const result = await approved(site, agent, "without_sandbox", { shell: "cat ~/.netrc" });
  assert.equal(result.stdout?.trim(), NETRC, JSON.stringify(result));
}

await describe(`Compose with the ${TARGET} image`, () => {
  before(async () => {
    copyCheckout();
    site = siteWith(await makeCertificate(), PIN);
  });
  after(async () => {
    await stopCaddy?.();
    await remove();
  });

  void test("it builds, and does not start with the example's secrets", async () => {
    await sh("docker compose build");
    await assert.rejects(sh("docker compose run --rm paddock"), /paddock: .*PADDOCK_OAUTH/);
  });

  void test("it comes up healthy, and a client signs in through Caddy", async () => {
    setVariable("PADDOCK_OAUTH_ADMIN_PIN", PIN);
    setVariable("PADDOCK_OAUTH_JWT_SECRET", randomBytes(24).toString("hex"));
    await up({ flags: "--build" });
    stopCaddy = await startCaddy();
    await untilReady(site);
    agent = await signIn(site);
  });

  void test("on Landlock the agent writes the workspace and /tmp, and has no sockets or terminals", async () => {
    assert.equal((await agent.call("session_info")).backend, "landlock");
    assert.equal(await succeeds("echo made > file && mkdir /tmp/folder && id -un"), "agent");
    assert.equal(await sh("cat workspaces/default/file"), "made");
    await isRefused("touch /persist/home/outside");
    await isRefused(UNIX_SOCKET);
    await isRefused(TERMINAL);
    const { job_id } = await agent.call("start_command", { shell: "test -t 0", tty: true });
    assert.equal((await agent.call("poll_job", { job_id, wait_seconds: 50 })).exit_code, 0);
  });

  void test("credentials are closed until the person approves in the console", async () => {
    await sh(`echo '${NETRC}' | docker compose exec -T paddock sh -c 'umask 077; cat > ~/.netrc'`);
    await sh('docker compose exec paddock git config --global user.name "Your Name"');
    await secretsAreClosed();
    await approvalWorks();
  });

  void test("the tools work on Landlock, but for those that the docs name", fullOnly, async () => {
    assert.deepEqual(Object.keys(await failingTools(agent)), NOT_ON_LANDLOCK);
  });

  void test("an upgrade keeps the sign-in, the credentials and git's settings", async () => {
    const imageInUse = () => sh('docker inspect --format "{{.Image}}" "$(docker compose ps -q paddock)"');
    const old = await imageInUse();
    await sh("echo '# A later version.' >> docker/entrypoint.sh");
    await restart({ flags: "--build" });
    assert.notEqual(await imageInUse(), old);
    agent.spoilAccessToken();
    assert.equal(await succeeds("git config user.name"), "Your Name");
    assert.equal(await sh("docker compose exec paddock cat /home/agent/.netrc"), NETRC);
  });

  void test("the bubblewrap override gives sockets and terminals, and protects .git", async () => {
    await sh("docker compose exec paddock git init --quiet");
    await restart({ overrides: ["compose.bubblewrap.yaml"] });
    assert.equal((await agent.call("session_info")).backend, "bubblewrap");
    await succeeds(`${UNIX_SOCKET} && ${TERMINAL}`);
    await isRefused("touch .git/hooks/pre-commit");
    await secretsAreClosed();
  });

  void test("the tools work on bubblewrap", fullOnly, async () => {
    assert.deepEqual(await failingTools(agent), {});
  });

  for (const [backend, overrides] of Object.entries({ Landlock: [], bubblewrap: ["compose.bubblewrap.yaml"] })) {
    void test(`full-container mode on ${backend} opens the container, but not its secrets`, async () => {
      setVariable("PADDOCK_ALLOW_FULL_CONTAINER", "true");
      await restart({ overrides }).finally(() => setVariable("PADDOCK_ALLOW_FULL_CONTAINER", "false"));
      await succeeds(`echo ${backend} > /var/tmp/outside`);
      assert.equal(await sh("docker compose exec paddock cat /var/tmp/outside"), backend);
      await secretsAreClosed();
    });
  }

  void test("the forwarded SSH agent answers only after an approval", async (context) => {
    // An agent answers only its own user, so it runs as the image's.
    const id = await sh(`mkdir -m 777 agent
      docker run -d --network none --no-healthcheck -v "$PWD/agent:/agent" ${IMAGE} ssh-agent -D -a /agent/socket`);
    context.after(() => sh(`docker rm --force ${id}`));
    await sh("timeout 60 sh -c 'until [ -S agent/socket ]; do sleep 1; done'");
    await restart({ overrides: ["compose.ssh-agent.yaml"], variables: 'SSH_AUTH_SOCK="$PWD/agent/socket"' });
    await isRefused("SSH_AUTH_SOCK=/run/ssh-agent.sock ssh-add -l");
    const result = await approved(site, agent, "without_sandbox", { shell: "ssh-add -l" });
    assert.match(result.stdout ?? "", /The agent has no identities/, JSON.stringify(result));
  });

  void test("through Traefik a client signs in, and the person approves", async () => {
    await stopCaddy();
    stopCaddy = undefined;
    await restart({ overrides: [writeTraefikOverride()] });
    agent = await signIn(site);
    await approvalWorks();
  });
});
