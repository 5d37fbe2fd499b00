import { createServer } from "node:net";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Agent, fetch as fetchWith } from "undici";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { eventually, pastGuard, startScreen } from "../support/agent.ts";
import { button, goTo, logIn, shown, useBrowser } from "../support/console.ts";
import { openHub } from "../support/hub.ts";
import { connectOverHttp, PIN, postForm, send, startServe } from "../support/serve.ts";
import { finished, makeCertificate, makeWorld, put, read } from "../support/world.ts";

const { openPage } = useBrowser();
const MARKUP = "<img src=x onerror=alert(1)>";

async function freePort(world) {
  const server = createServer();
  const port = Number(await world.listen(server));
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Debian's nginx with TLS, configured as docs/remote.md says. */
async function behindNginx(world, port, upstream) {
  const { keyFile, certFile } = await makeCertificate(world);
  const location = /^ *location \/ \{.*?^ *\}/ms
    .exec(read(new URL("../../docs/remote.md", import.meta.url)))[0]
    .replace("http://127.0.0.1:8765", upstream);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((name) => `${name}_temp_path ${world.outside}/${name};`)
    .join("\n");
  const config = `daemon off; master_process off; pid ${world.outside}/pid; events {}
    http { access_log off; ${folders} server { listen 127.0.0.1:${port} ssl; ssl_certificate ${certFile}; ssl_certificate_key ${keyFile}; ${location} } }`;
  world.spawn("nginx", ["-e", "stderr", "-c", put(join(world.outside, "nginx.conf"), config)], {
    env: { PATH: `${world.env.PATH}:/usr/sbin` },
  });
  await expect
    .poll(
      async () =>
        (await finished(world.spawn("curl", ["-sf", "--cacert", certFile, `https://localhost:${port}/healthz`]))).code,
    )
    .toBe(0);
  return certFile;
}

test("through nginx with TLS a client registers, is authorized in Chromium, and is approved on a phone", async () => {
  const world = makeWorld();
  const port = await freePort(world);
  const base = `https://localhost:${port}`;
  const { url } = await startServe(world, undefined, {
    env: { PADDOCK_PUBLIC_BASE_URL: base, PADDOCK_OAUTH_JWT_SECRET: "k3v9x1q8m4z7c2b6n5l0j8h3g7f1d9s4" },
  });
  const dispatcher = new Agent({ connect: { ca: read(await behindNginx(world, port, url)) } });
  const page = await openPage(world, "phone");

  // The callback redirects again, to another origin: a CSP form-action would stop that.
  const landing = await world.webServer();
  const callback = await world.webServer((request, response) =>
    response.writeHead(302, { Location: `http://127.0.0.1:${landing.port}${request.url}` }).end(),
  );
  const redirectUrl = `http://localhost:${callback.port}/callback`;
  const kept = {};
  const store = (name) => (value) => (kept[name] = value);
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: MARKUP, redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: store("client"),
    tokens: () => kept.tokens,
    saveTokens: store("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: store("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: store("discovery"),
    redirectToAuthorization: store("consent"),
  };
  const transport = {
    authProvider,
    fetch: (target, init) => fetchWith(target, { ...init, headers: [...new Headers(init?.headers)], dispatcher }),
  };
  await expect(connectOverHttp(world, base, { transport })).rejects.toThrow(/Unauthorized/);
  await page.goto(kept.consent.href);
  expect(await page.locator("form").innerText()).toMatch(new RegExp(`<img src=x.*localhost:${callback.port}`, "s"));
  await page.getByLabel("Admin PIN").fill(PIN);
  await page.getByRole("button", { name: "Allow" }).tap();
  const arrived = await eventually(() => landing.seen[0]);
  await new StreamableHTTPClientTransport(new URL(`${base}/mcp`), transport).finishAuth(
    new URL(arrived.url, base).searchParams,
  );
  const agent = await connectOverHttp(world, base, { transport });

  await logIn(page, `${base}/console/clients`);
  await shown(page, MARKUP);
  await goTo(page, "Inbox");
  const outside = agent.call("without_sandbox", {
    shell: "echo approved > ../outside/proof",
    reason: `${MARKUP} ${"long".repeat(40)}`,
  });
  await button(page, "Allow").tap();
  expect([(await outside).exit_code, read(join(world.outside, "proof"))]).toEqual([0, "approved\n"]);
  expect(await page.locator("img").count()).toBe(0);
}, 90_000);

async function logInWithoutPage(url) {
  const login = await postForm(`${url}/console/login`, { pin: PIN });
  const Cookie = login.headers["set-cookie"][0].split(";")[0];
  const page = await send(`${url}/console`, { headers: { Cookie } });
  return { Cookie, "X-CSRF-Token": /data-csrf="(.*?)"/.exec(page.text)[1] };
}

test("the console needs its cookie, its CSRF token and its own origin", async () => {
  const { url } = await startServe(makeWorld());
  const good = await logInWithoutPage(url);
  const { Cookie, "X-CSRF-Token": csrf } = good;
  const login = await postForm(`${url}/console/login`, { pin: PIN });
  expect(login.headers["set-cookie"][0]).toMatch(/HttpOnly.*SameSite=Strict/);
  const policy = (await send(`${url}/console`, { headers: { Cookie } })).headers["content-security-policy"];
  expect(policy).toContain("default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'");
  expect(policy).not.toMatch(/unsafe|\*|data:/);

  const invite = async (headers) =>
    (await send(`${url}/console/action`, { method: "POST", headers, body: '{"action":"invite"}' })).status;
  expect(
    await Promise.all(
      [good, { Cookie }, { "X-CSRF-Token": csrf }, { ...good, Origin: "http://127.0.0.1:3000" }].map(invite),
    ),
  ).toEqual([200, 403, 401, 403]);
  const upgrade = { Connection: "Upgrade", Upgrade: "websocket", Cookie };
  const refusals = [upgrade, { ...upgrade, "Sec-WebSocket-Protocol": csrf, Origin: "http://127.0.0.1:3000" }];
  for (const path of ["/console/events", "/console/live"]) {
    const statuses = await Promise.all(refusals.map(async (headers) => (await send(url + path, { headers })).status));
    expect(statuses).toEqual([401, 403]);
  }

  const nexts = ["/console/links?a=b", "//evil.test/console/", "/console/\r\nX: y", "https://evil.test/console/"];
  const logins = await Promise.all(nexts.map((next) => postForm(`${url}/console/login`, { pin: PIN, next })));
  expect(logins.map(({ headers }) => headers.location)).toEqual([nexts[0], "/console", "/console", "/console"]);
});

test("a program can still read the console as text, and answer there", async () => {
  const world = makeWorld();
  const { url, agent } = await openHub(world);
  const headers = await logInWithoutPage(url);
  const { sessions } = (await send(`${url}/console/state`, { headers })).json();
  expect(sessions).toEqual([{ id: expect.any(String), worker: false, title: world.project, detail: sessions[0].id }]);

  const socket = new WebSocket(
    `${url.replace("http", "ws")}/console/live?session=${sessions[0].id}`,
    headers["X-CSRF-Token"],
    { headers },
  );
  world.cleanups.push(() => socket.terminate());
  const frames = [];
  socket.on("message", (data) => frames.push(JSON.parse(data)));
  const { job_id } = await agent.call("without_sandbox", { shell: "echo approved", wait_seconds: 0 });
  const { request } = await eventually(() => frames.find((frame) => frame.request));
  await pastGuard();
  socket.send(JSON.stringify({ line: "y", approval_id: request.id }));
  expect((await agent.call("poll_job", { job_id, wait_seconds: 10 })).stdout).toBe("approved\n");
});

test("a suspended session is offline in the console until it goes on", async () => {
  const world = makeWorld();
  const { child } = await startScreen(world, ["local"]);
  const { url } = await openHub(world, ["--session", "local"]);
  const headers = await logInWithoutPage(url);
  const socket = new WebSocket(`${url.replace("http", "ws")}/console/events`, headers["X-CSRF-Token"], { headers });
  world.cleanups.push(() => socket.terminate());
  let isOnline = false;
  socket.on("message", (data) => JSON.parse(data).sessions.forEach(({ live }) => (isOnline = live !== undefined)));
  await expect.poll(() => isOnline).toBe(true);

  child.kill("SIGSTOP");
  try {
    await expect.poll(() => isOnline, { timeout: 20_000 }).toBe(false);
  } finally {
    child.kill("SIGCONT");
  }
  await expect.poll(() => isOnline).toBe(true);
});
