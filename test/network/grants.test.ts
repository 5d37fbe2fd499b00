import { once } from "node:events";
import { existsSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, openSession, screenOf } from "../support/agent.ts";
import { dial, makeWorld, names, PADDOCK, put } from "../support/world.ts";

/** A registry with one package. It stands in as the host's own proxy, so it can answer for made-up names. */
async function withRegistry(world) {
  put(join(world.outside, "tiny/package.json"), '{"name":"tiny","version":"1.0.0"}');
  await world.host("tar czf ../outside/tiny.tgz -C ../outside tiny");
  const manifest = {
    name: "tiny",
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": { name: "tiny", version: "1.0.0", dist: { tarball: "http://registry.test/tiny.tgz" } } },
  };
  const { port, seen } = await world.webServer((request, response) =>
    response.end(
      request.url.endsWith(".tgz") ? readFileSync(join(world.outside, "tiny.tgz")) : JSON.stringify(manifest),
    ),
  );
  put(world.path("package.json"), "{}");
  return { seen, options: { env: { http_proxy: `http://127.0.0.1:${port}` } } };
}
const INSTALL = "npm install tiny --registry http://registry.test --no-audit --no-update-notifier";

describe("hosts", () => {
  test("an install is blocked, explained, granted by one answer and succeeds, while another host stays blocked", async () => {
    const world = makeWorld();
    const { options, seen } = await withRegistry(world);
    const agent = await connectAgent(world, undefined, options);
    const { exit_code, denied } = await agent.sh(INSTALL);
    expect([exit_code, denied, seen]).toEqual([
      1,
      [{ kind: "network", target: "registry.test", request: { reason: expect.any(String), hosts: ["registry.test"] } }],
      [],
    ]);

    const { job_id, status } = await agent.call("request_access", denied[0].request);
    expect(status).toBe("awaiting_approval");
    const screen = screenOf(world.paddock(["attach", "--json"]));
    await screen.answer("y");
    expect(await agent.call("poll_job", { job_id, wait_seconds: 5 })).toEqual({ status: "granted" });
    expect((await agent.sh(INSTALL)).exit_code).toBe(0);
    expect(existsSync(world.path("node_modules/tiny"))).toBe(true);
    const [other] = await Promise.all([
      agent.sh("curl -sf http://other.test/; curl -sf http://other.test/"),
      screen.answer("n"),
    ]);
    expect([other.exit_code, other.denied[0].target, screen.ofType("approval_requested").length]).toEqual([
      22,
      "other.test",
      2,
    ]);
  });

  test("pnpm install leaves no store in the project, and git and pip use the proxy with no set-up", async () => {
    const world = makeWorld({ files: { "pnpm-lock.yaml": "" } });
    const { options, seen } = await withRegistry(world);
    const agent = await connectAgent(
      world,
      ["--root", world.project, "-c", "sandbox.network.proxy.domains.allow=[registry.test]"],
      options,
    );
    const pnpm = join(PADDOCK, "../../node_modules/.bin/pnpm");
    expect(
      await agent.sh(`${pnpm} add tiny --registry http://registry.test --config.update-notifier=false`),
    ).toMatchObject({ exit_code: 0 });
    expect(names(world.project)).toEqual(["node_modules", "package.json", "pnpm-lock.yaml"]);
    await agent.sh(
      "git ls-remote http://registry.test/repo; python3 -m pip download --isolated --disable-pip-version-check --trusted-host registry.test -i http://registry.test/simple tiny",
    );
    expect(seen.map(({ url }) => new URL(url).pathname)).toEqual(
      expect.arrayContaining(["/repo/info/refs", "/simple/tiny/"]),
    );
  });

  test("many connections wait on one live prompt, and `a` remembers it until it is revoked", async () => {
    const world = makeWorld();
    const { options } = await withRegistry(world);
    const script = "for i in 1 2 3 4 5; do curl -sf -o /dev/null -w '%{http_code}' http://registry.test/ & done; wait";
    const first = await openSession(world, [], options);
    expect((await first.asking("a", "execute", { shell: script })).result.stdout).toBe("200".repeat(5));
    expect(first.screen.ofType("approval_requested")).toHaveLength(1);

    const second = await openSession(world, [], options);
    expect((await second.agent.sh(script)).stdout).toBe("200".repeat(5));
    second.screen.type("/permission revoke-host REGISTRY.test.");
    await second.screen.next("grant_changed", ({ action }) => action === "revoked");
    expect((await (await connectAgent(world, undefined, options)).sh(script)).stdout).toBe("403".repeat(5));
  });

  test("with two jobs, a prompt names neither, and a yes to an address opens that port alone", async () => {
    const world = makeWorld();
    const [wanted, other] = [await world.webServer(), await world.webServer()];
    const { agent, screen } = await openSession(world);
    const fetch = ({ port }) => `curl -sf --noproxy '' http://127.0.0.1:${port}/`;
    const older = await agent.call("start_command", {
      shell: `until [ -e go ]; do sleep 0.02; done; ${fetch(wanted)}`,
    });
    const newer = await agent.call("start_command", { shell: "echo innocent; sleep 600" });
    await agent.call("poll_job", { job_id: newer.job_id, until: "innocent" });
    put(world.path("go"), "");

    const { details } = await screen.answer("y");
    expect(details.map(({ value }) => value)).toEqual([
      `127.0.0.1:${wanted.port}`,
      `A program in the sandbox is waiting to connect to 127.0.0.1:${wanted.port}. 2 jobs are running, and Paddock cannot tell which it belongs to.`,
    ]);
    expect((await agent.call("poll_job", { job_id: older.job_id, wait_seconds: 10 })).stdout).toBe("served /");
    const [{ denied }] = await Promise.all([agent.sh(fetch(other)), screen.answer("n")]);
    expect([denied[0].request.hosts, other.seen]).toEqual([[`127.0.0.1:${other.port}`], []]);
  });

  test("a refusal is not laid to a job that only ran at the same time", async () => {
    const world = makeWorld();
    const agent = await connectAgent(world);
    const after = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;
    const older = await agent.call("start_command", { shell: `${after("go")}; curl -sf http://a.test/; touch done` });
    const newer = await agent.sh(`touch go; ${after("done")}; false`);
    expect([newer.denied, newer.hint]).toEqual([undefined, expect.stringMatching(/a\.test, which may have come/)]);
    const { denied } = await agent.call("poll_job", { job_id: older.job_id, wait_seconds: 10 });
    expect(denied).toMatchObject([{ request: { hosts: ["a.test"] } }]);
  });

  test("revoking cuts an open connection", async () => {
    const world = makeWorld();
    const { port } = await world.webServer((_, response) => response.write("flowing\n"));
    const { agent, screen } = await openSession(world);
    screen.type("/permission allow-host 127.0.0.1");
    await screen.next("grant_changed");
    const { job_id } = await agent.call("start_command", { shell: `curl -sN http://127.0.0.1:${port}/` });
    await agent.call("poll_job", { job_id, until: "flowing" });
    screen.type("/permission revoke-host 127.0.0.1");
    expect(await agent.call("poll_job", { job_id, wait_seconds: 10 })).toMatchObject({
      status: "exited",
      exit_code: 18,
    });
  });

  test("a failed look-up gets a hint, though the proxy never saw it", async () => {
    const result = await (await connectAgent(makeWorld())).sh("curl -sS --noproxy '*' http://direct.test/");
    expect(result).toMatchObject({
      denied: [{ request: { hosts: ["direct.test"] } }],
      hint: expect.stringContaining("HTTPS_PROXY"),
    });
  });
});

describe("ports", () => {
  test("a port grant publishes a dev server, WebSockets included, until it is revoked", async () => {
    const world = makeWorld();
    const taken = await world.greeter();
    const { agent, screen, asking } = await openSession(world);
    const server = `new (require("${PADDOCK}/../../node_modules/ws").WebSocketServer)({ port: ${taken}, host: "127.0.0.1" }, () => console.log("up")).on("connection", (s) => s.on("message", (m) => s.send("echo " + m)))`;
    const { job_id } = await agent.call("start_command", { command: ["node", "-e", server] });
    await agent.call("poll_job", { job_id, until: "up" });
    const { result } = await asking("y", "request_access", { reason: "see it", ports: [taken] });

    const socket = new WebSocket(result.urls[0].replace("http", "ws"));
    await once(socket, "open");
    socket.send("hi");
    expect(String((await once(socket, "message"))[0])).toBe("echo hi");
    screen.type(`/permission revoke-port ${taken}`);
    await once(socket, "close");
  });

  test("host_ports opens that port alone, for a protocol in which the server speaks first", async () => {
    const world = makeWorld();
    const [database, other] = [await world.greeter(), await world.greeter()];
    const { agent, asking } = await openSession(world);
    const { denied } = await agent.sh(dial(database));
    expect(denied).toMatchObject([{ kind: "network", request: { host_ports: [database] } }]);
    await asking("y", "request_access", denied[0].request);
    expect([(await agent.sh(dial(database))).stdout, (await agent.sh(dial(other))).exit_code]).toEqual([
      "hello from the host",
      1,
    ]);
  });
});

describe("git", () => {
  const COMMIT = "echo $RANDOM > f && git add f && git commit -qm work";
  async function grantWhatItSuggests({ agent, asking }, script) {
    const { denied } = await agent.sh(script);
    expect(denied).toHaveLength(1);
    return { ...(await asking("y", "request_access", denied[0].request)), asked: denied[0].request };
  }

  test("one .git grant lets the agent commit, but not make the host's git run a program", async () => {
    const world = makeWorld();
    world.commitAll();
    const session = await openSession(world);
    const { asked, request } = await grantWhatItSuggests(session, COMMIT);
    expect([asked.write, request.warnings[0]]).toEqual([[world.path(".git")], expect.stringContaining("rebase plan")]);
    expect((await session.agent.sh(COMMIT)).exit_code).toBe(0);

    const attempts = ["mv .git/hooks .git/old", "echo ../evil > .git/commondir", "mv .git .old"];
    for (const script of attempts) expect((await session.agent.sh(script)).exit_code, script).not.toBe(0);
    for (const name of ["commondir", "config.worktree", "hooks/new", "config"])
      expect((await session.agent.call("write_file", { path: `.git/${name}`, content: "x" })).error.code).toBe(
        "denied_by_policy",
      );
    expect([world.git("log", "--format=%s"), world.git("status", "--porcelain")]).toEqual(["work\nstart\n", ""]);
    expect((await world.host(attempts.join(" && "))).code).toBe(0);
  });

  test("in a linked worktree, the one suggested request is enough", async () => {
    const world = makeWorld();
    world.commitAll();
    world.git("worktree", "add", "-q", "../linked");
    const session = await openSession(world, [], { cwd: join(world.root, "linked") });
    await grantWhatItSuggests(session, COMMIT);
    expect(await session.agent.sh(COMMIT)).toMatchObject({ exit_code: 0, stderr: "" });
    expect((await session.agent.sh(`echo x > ${world.path(".git/worktrees/linked/commondir")}`)).exit_code).toBe(1);
  });
});

describe("paths", () => {
  test("each kind of denial suggests a request that makes the same command work", async () => {
    const world = makeWorld();
    put(join(world.home, ".ssh/config"), "# hosts");
    put(join(world.outside, "a b/old"), "");
    const socket = await world.listen(
      createServer((client) => client.end("signed")),
      join(world.outside, "docker.sock"),
    );
    const { agent, asking } = await openSession(world, [], { env: { SSH_AUTH_SOCK: socket } });
    const warnings = [];
    for (const script of [
      "echo x > '../outside/a b/new'",
      "cat ~/.ssh/config",
      `python3 -c "import os; os.makedirs('${world.home}/.tool/x')"`,
      dial(socket),
    ]) {
      const { denied, stderr } = await agent.sh(script);
      expect(denied, stderr).toHaveLength(1);
      warnings.push((await asking("y", "request_access", denied[0].request)).request.warnings.join());
      expect((await agent.sh(script)).exit_code, script).toBe(0);
    }
    expect(warnings).toEqual([
      "",
      expect.stringContaining("secrets"),
      "",
      expect.stringContaining("as good as no sandbox"),
    ]);
    expect((await agent.sh("echo $SSH_AUTH_SOCK")).stdout).toBe(`${socket}\n`);
  });

  test("a write into a folder of the host's hidden /tmp is explained as a write", async () => {
    const world = makeWorld({ under: "/tmp" });
    const old = put(join(world.outside, "old"), "");
    const agent = await connectAgent(world);
    const scripts = [
      `echo x > ${world.outside}/new`,
      `touch ${world.root}/new`,
      `sh -c 'echo x >> ${old}'`,
      `cat ${old}`,
      `cat ${world.outside}/missing`,
    ];
    const requests = await Promise.all(scripts.map(async (script) => (await agent.sh(script)).denied?.[0].request));
    expect(requests).toMatchObject([
      { write: [world.outside] },
      { write: [expect.stringContaining(world.root)] },
      { write: [old] },
      { read: [old] },
      undefined,
    ]);
  });

  test("an ordinary failure is not blamed on the sandbox", async () => {
    const agent = await connectAgent(makeWorld());
    const scripts = [
      "cat missing /etc/missing",
      "touch f; chmod 0 f; cat f",
      "./README.md",
      "echo '/etc/hosts: Read-only file system'",
      "echo 'f: Read-only file system' >&2; false",
      dial(1),
    ];
    for (const script of scripts) expect((await agent.sh(script)).denied, script).toBeUndefined();
  });

  test("a device is granted alone", async () => {
    const { agent, asking } = await openSession(makeWorld());
    const device = ["/dev/fuse", "/dev/kmsg", "/dev/loop-control", "/dev/autofs"].find(existsSync);
    expect((await agent.sh(`test -c ${device}`)).exit_code).toBe(1);
    await asking("y", "request_access", { reason: "hardware", devices: [device] });
    expect((await agent.sh(`test -c ${device} && ! touch ../outside/x`)).exit_code).toBe(0);
  });

  test("what can never be granted is refused with no prompt, and what is held needs none", async () => {
    const world = makeWorld({ files: { "private/key": "" } });
    const { agent, screen } = await openSession(world, ["-c", "sandbox.filesystem.deny=[private]"]);
    const { state, runtime, config } = findLocations(world.env);
    const codeOf = async (request) => (await agent.call("request_access", { reason: "r", ...request })).error?.code;
    for (const request of [
      { read: [state] },
      { write: [config] },
      { sockets: [`${runtime}/x`] },
      { read: ["private/key"] },
      { write: [PADDOCK] },
      { devices: ["/dev/pts"] },
      { read: ["/proc/1"] },
    ])
      expect(await codeOf(request), JSON.stringify(request)).toBe("denied_by_policy");
    for (const request of [{}, { hosts: ["https://a.org"] }, { ports: [70_000] }])
      expect(await codeOf(request)).toBe("invalid_argument");
    expect([await codeOf({ write: ["src"], read: ["/etc"] }), screen.ofType("approval_requested")]).toEqual([
      undefined,
      [],
    ]);
  });

  test("a path that becomes a symlink while its request is open is not granted", async () => {
    const world = makeWorld();
    put(join(world.outside, "folder/a"), "");
    const { agent, screen } = await openSession(world);
    const result = agent.call("request_access", { reason: "r", write: ["../outside/folder"] });
    await screen.next("approval_requested");
    renameSync(join(world.outside, "folder"), join(world.outside, "old"));
    symlinkSync(world.home, join(world.outside, "folder"));
    await screen.answer("y");
    expect((await result).error.code).toBe("denied_by_policy");
  });
});
