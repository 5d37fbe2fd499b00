import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";
import { screenOf, startScreen } from "../support/agent.ts";
import { OPEN } from "../support/hub.ts";
import { CALLBACK, connectOverHttp, PIN, postForm, rpc, send, signIn, startServe } from "../support/serve.ts";
import { LANDLOCK, makeWorld, markedSleep, put } from "../support/world.ts";

const MODERN = { client: { versionNegotiation: { mode: { pin: "2026-07-28" } } } };

test.each([
  ["an older", {}],
  ["the newest", MODERN],
])("%s client calls, cancels, and polls over a new connection", async (_, options) => {
  const world = makeWorld();
  const { url } = await startServe(world, undefined, OPEN);
  const agent = await connectOverHttp(world, url, options);
  const { job_id } = await agent.call("start_command", { shell: "echo $PADDOCK_OAUTH_ADMIN_PIN done" });
  expect(
    await (await connectOverHttp(world, url, options)).call("poll_job", { job_id, wait_seconds: 10 }),
  ).toMatchObject({ exit_code: 0, stdout: "done\n" });

  const [sleep, controller] = [markedSleep(), new AbortController()];
  const cancelled = agent.call("execute", { shell: sleep.script }, { signal: controller.signal }).catch(() => {});
  await expect.poll(sleep.running).toBe(1);
  controller.abort();
  await cancelled;
  await expect.poll(sleep.running).toBe(0);
});

test("every version that stdio serves is served, with a token; the tool list stays small", async () => {
  const token = "t7q2w9e4r1y8u3i6o0p5a2s7";
  const { url } = await startServe(makeWorld(), ["--root", ".", "-c", "browser.enabled=true"], {
    env: { PADDOCK_AUTH_MODE: "token", PADDOCK_TOKEN: token },
  });
  for (const protocolVersion of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
    const params = { protocolVersion, capabilities: {}, clientInfo: { name: "t", version: "1" } };
    expect((await rpc(url, token, { id: 1, method: "initialize", params })).text).toContain(
      `"protocolVersion":"${protocolVersion}"`,
    );
  }
  const { text } = await rpc(url, token);
  expect([
    text.includes("browser_open"),
    text.includes("create_download"),
    text.length < 16_000,
    (await rpc(url, "wrong")).status,
  ]).toEqual([true, true, true, 401]);
});

test("a chunked body is served, as is a request that offers h2c, and a body that is too long is refused", async () => {
  const { url } = await startServe(makeWorld(), []);
  const { access_token } = await signIn(url);
  const chunked = { "Transfer-Encoding": "chunked" };
  const h2c = { Connection: "Upgrade, HTTP2-Settings", Upgrade: "h2c", "HTTP2-Settings": "AAMAAABk" };
  const registration = JSON.stringify({ redirect_uris: [CALLBACK] });
  for (const headers of [chunked, h2c, { ...chunked, ...h2c }]) {
    const post = (path, body) =>
      send(url + path, { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body });
    expect([
      (await rpc(url, access_token, undefined, headers)).text.includes("read_file"),
      (await post("/oauth/register", registration)).status,
      (await postForm(`${url}/console/login`, { pin: PIN }, headers)).status,
      (await send(`${url}/healthz`, { headers })).status,
      (await post("/oauth/register", " ".repeat(70_000))).status,
    ]).toEqual([true, 201, 303, 200, 413]);
  }
});

test("a local session is reachable only if it is named", async () => {
  const world = makeWorld();
  await Promise.all(["named", "other"].map((id) => startScreen(world, [id])));
  const server = await startServe(world, ["--session", "named", "--session", "later"], OPEN);
  await expect
    .poll(() => server.printed().match(/session \w+ is not running/g))
    .toEqual(["session later is not running"]);
  const agent = await connectOverHttp(world, server.url);
  expect([
    (await agent.sh("true", { session_id: "named" })).exit_code,
    (await agent.sh("true", { session_id: "other" })).error.code,
  ]).toEqual([0, "unknown_session"]);
});

test("/readyz fails when the sandbox does, and SIGTERM ends calls and jobs cleanly", async () => {
  const world = makeWorld();
  put(join(world.outside, "bwrap"), "#!/bin/sh\nexit 1", 0o755);
  const broken = await startServe(world, undefined, { env: { PATH: `${world.outside}:${world.env.PATH}` } });
  const { url, child } = await startServe(world, undefined, OPEN);
  expect(
    await Promise.all(
      [`${broken.url}/healthz`, `${broken.url}/readyz`, `${url}/readyz`].map(
        async (probe) => (await send(probe)).status,
      ),
    ),
  ).toEqual([200, 503, 200]);

  const sleep = markedSleep();
  const inFlight = (await connectOverHttp(world, url)).sh(sleep.script);
  await expect.poll(sleep.running).toBe(1);
  child.kill("SIGTERM");
  expect([await once(child, "exit"), (await inFlight).error.code, sleep.running()]).toEqual([
    [0, null],
    "session_closed",
    0,
  ]);
});

test.each([
  ["bubblewrap", []],
  ["landlock with a shared loopback", LANDLOCK],
])("the sandbox cannot reach the console, on %s", async (_, flags) => {
  const world = makeWorld();
  const { url, port, child } = await startServe(
    world,
    ["--root", ".", ...flags, "-c", "sandbox.network.proxy.domains.allow=[127.0.0.1]"],
    { env: { ...OPEN.env, HARMLESS: "a-harmless-value" } },
  );
  const agent = await connectOverHttp(world, url);
  for (const way of ["--noproxy '*'", "--noproxy ''"]) {
    const script = `curl -s -m 2 -o /dev/null -w '%{http_code}' ${way} ${url}/console`;
    // Directly there is no connection, and the proxy refuses.
    expect((await agent.sh(script)).stdout).toMatch(/^(000|403)$/);
    expect((await world.host(script)).stdout).toBe("200");
  }
  expect((await agent.call("request_access", { reason: "r", host_ports: [port] })).error.code).toBe("denied_by_policy");

  const search = (files) => `grep -ahos -e ${PIN} -e a-harmless-value ${files} | sort -u`;
  expect((await world.host(search(`/proc/${child.pid}/environ`))).stdout).toBe(`${PIN}\na-harmless-value\n`);
  expect((await agent.sh(search("/proc/*/environ"))).stdout).toBe("a-harmless-value\n");
});

test("a download is a snapshot, served as an attachment with ranges, until it expires", async () => {
  const name = 'ré"port\r\nX: 1.html';
  const world = makeWorld({ files: { [name]: `0123456789${"x".repeat(9_000_000)}`, empty: "" } });
  put(join(world.home, ".netrc"), "PLANTED");
  const { url: base } = await startServe(world, undefined, OPEN);
  const screen = screenOf(world.paddock(["attach", "--json"]));
  const agent = await connectOverHttp(world, base);
  const { url } = await agent.call("create_download", { path: name });
  await screen.next("download_created");
  put(world.path(name), "changed");

  const whole = await send(url);
  expect([whole.text.length, whole.headers.x]).toEqual([9_000_010, undefined]);
  expect(whole.headers).toMatchObject({
    "content-type": "application/octet-stream",
    "x-content-type-options": "nosniff",
    "content-disposition": expect.stringMatching(/^attachment; .*r%C3%A9%22port/),
  });
  expect(await send(url, { headers: { Range: "bytes=2-4" } })).toMatchObject({ status: 206, text: "234" });
  expect([(await send(url, { headers: { Range: "bytes=99999999-" } })).status, (await send(`${url}x`)).status]).toEqual(
    [416, 404],
  );
  expect((await agent.call("create_download", { path: "~/.netrc" })).error.code).toBe("denied_by_policy");
  const brief = await agent.call("create_download", { path: "empty", expires_seconds: 1 });
  expect((await send(brief.url)).status).toBe(200);
  await expect.poll(async () => (await send(brief.url)).status).toBe(404);
});
