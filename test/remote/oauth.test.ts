import { once } from "node:events";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { readServeEnvironment } from "../../src/fronts/remote/environment.ts";
import { RateLimit } from "../../src/fronts/remote/limits.ts";
import { Clients } from "../../src/fronts/remote/oauth/clients.ts";
import { fetchFrom, publicAddressesOf } from "../../src/fronts/remote/oauth/documents.ts";
import { Signer } from "../../src/fronts/remote/oauth/signer.ts";
import { callerOf } from "../../src/fronts/remote/requests.ts";
import {
  beginAuthorization,
  CALLBACK,
  PIN,
  postForm,
  register,
  rpc,
  send,
  signIn,
  startServe,
} from "../support/serve.ts";
import { makeCertificate, makeWorld } from "../support/world.ts";

const SECRET = "k3v9x1q8m4z7c2b6n5l0j8h3g7f1d9s4";

test("discovery leads from the challenge to the endpoints, by the public name behind a tunnel", async () => {
  const base = "https://paddock.test";
  const { url } = await startServe(makeWorld(), [], {
    env: { LOCAL_SHELL_MCP_PUBLIC_BASE_URL: `${base}/\r`, LOCAL_SHELL_MCP_OAUTH_JWT_SECRET: SECRET },
  });
  const headers = { Host: "paddock.test" };
  const refused = await rpc(url, undefined, undefined, headers);
  expect([refused.status, refused.headers["www-authenticate"]]).toEqual([
    401,
    expect.stringContaining(`resource_metadata="${base}/.well-known/oauth-protected-resource/mcp"`),
  ]);
  for (const suffix of ["", "/mcp"]) {
    expect((await send(`${url}/.well-known/oauth-protected-resource${suffix}`, { headers })).json()).toMatchObject({
      resource: `${base}/mcp`,
      authorization_servers: [base],
    });
    expect((await send(`${url}/.well-known/oauth-authorization-server${suffix}`, { headers })).json()).toMatchObject({
      issuer: base,
      code_challenge_methods_supported: ["S256"],
    });
  }
  const { access_token } = await signIn(url);
  const statusWith = async (extra) => (await rpc(url, access_token, undefined, extra)).status;
  expect(
    await Promise.all(
      [
        headers,
        { Host: "evil.test" },
        { ...headers, Origin: "https://evil.test" },
        { ...headers, Origin: base },
        { "Mcp-Session-Id": "stale" },
      ].map(statusWith),
    ),
  ).toEqual([200, 403, 403, 200, 200]);
});

test("five processes refresh with one token, across a restart, until it is revoked", async () => {
  const world = makeWorld();
  const first = await startServe(world, []);
  const { url, port } = first;
  const { client_id, refresh_token, access_token } = await signIn(url);
  const refresh = () => postForm(`${url}/oauth/token`, { grant_type: "refresh_token", client_id, refresh_token });
  const works = async () => (await rpc(url, (await refresh()).json().access_token)).status;
  expect(await Promise.all([1, 2, 3, 4, 5].map(works))).toEqual([200, 200, 200, 200, 200]);

  first.child.kill("SIGTERM");
  expect(await once(first.child, "exit")).toEqual([0, null]);
  await startServe(world, [], { port });
  expect([await works(), (await rpc(url, access_token)).status]).toEqual([200, 200]);
  expect((await postForm(`${url}/oauth/revoke`, { token: refresh_token, client_id })).status).toBe(200);
  expect([(await refresh()).json().error, (await rpc(url, access_token)).status]).toEqual(["invalid_grant", 401]);
});

test("an expired, forged or wrong-audience token gets 401, and none opens the console", async () => {
  const { url } = await startServe(makeWorld(), [], { env: { PADDOCK_OAUTH_JWT_SECRET: SECRET } });
  const { access_token, refresh_token, client_id } = await signIn(url);
  const claims = JSON.parse(atob(access_token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
  const signed = (changes, secret = SECRET) => new Signer(secret).sign("access", { ...claims, ...changes });
  const unsigned = `${btoa('{"alg":"none"}')}.${access_token.split(".")[1]}.`;
  const tokens = [
    await signed({}),
    await signed({ exp: 1 }),
    await signed({ aud: "https://other.test/mcp" }),
    await signed({}, "other"),
    unsigned,
    refresh_token,
    client_id,
  ];
  expect(await Promise.all(tokens.map(async (token) => (await rpc(url, token)).status))).toEqual([
    200, 401, 401, 401, 401, 401, 401,
  ]);
  expect(
    (
      await send(`${url}/console/state`, {
        headers: { Authorization: `Bearer ${access_token}`, Cookie: `paddock_console=${access_token}` },
      })
    ).status,
  ).toBe(401);
});

test("a code needs its verifier and its client's secret, and a second use takes back what it gave", async () => {
  const { url } = await startServe(makeWorld(), []);
  const flow = await beginAuthorization(url, {}, { token_endpoint_auth_method: "client_secret_post" });
  const secret = { client_secret: flow.client_secret };
  const errorOf = async (extra) => (await flow.redeem(await flow.consent(), extra)).json().error;
  expect([
    await errorOf({}),
    await errorOf({ ...secret, code_verifier: "x".repeat(43) }),
    await errorOf({ ...secret, resource: "https://other.test" }),
  ]).toEqual(["invalid_client", "invalid_grant", "invalid_target"]);
  const code = await flow.consent();
  const { access_token } = (await flow.redeem(code, secret)).json();
  expect([
    (await rpc(url, access_token)).status,
    (await flow.redeem(code, secret)).status,
    (await rpc(url, access_token)).status,
  ]).toEqual([200, 400, 401]);
});

test("redirects match exactly, but for a loopback port; PKCE must be S256", async () => {
  const { url } = await startServe(makeWorld(), []);
  const open = async (query) =>
    send((await beginAuthorization(url, query, { redirect_uris: [CALLBACK, "https://app.test/cb"] })).page);
  const uris = [
    "http://localhost:50123/callback",
    "https://app.test/cb",
    "https://app.test:8443/cb",
    "https://app.test/cb/x",
    "http://localhost:1@evil.test/callback",
  ];
  expect(await Promise.all(uris.map(async (redirect_uri) => (await open({ redirect_uri })).status))).toEqual([
    200, 200, 400, 400, 400,
  ]);
  expect((await open({ code_challenge_method: "plain" })).headers.location).toMatch(
    /callback\?error=invalid_request.*state=s/,
  );
  for (const uri of ["javascript:alert(1)", "http://app.test/cb", "https://app.test/#x"])
    expect((await register(url, { redirect_uris: [uri] })).json().error).toBe("invalid_redirect_uri");
});

test("wrong PINs lock a caller out, and a forwarded address counts only from a trusted proxy", async () => {
  const { url } = await startServe(makeWorld(), []);
  const { page } = await beginAuthorization(url);
  const statuses = [];
  for (const [index, pin] of ["1", "2", "3", "4", "5", PIN].entries())
    statuses.push((await postForm(page, { pin }, { "X-Forwarded-For": `203.0.113.${index}` })).status);
  expect([...statuses, (await postForm(`${url}/console/login`, { pin: PIN })).status]).toEqual([
    401, 401, 401, 401, 401, 429, 429,
  ]);

  expect(
    [["10.0.0.0/8"], ["*"], []].map((trusted) => callerOf("::ffff:10.0.0.2", "1.1.1.1, 203.0.113.9", trusted)),
  ).toEqual(["203.0.113.9", "203.0.113.9", "10.0.0.2"]);
  const limit = new RateLimit({ each: 2, overall: 3, windowMs: 10_000 });
  for (const caller of ["a", "b", "c"]) limit.count(caller, 0);
  expect([limit.wait("d", 1000), limit.wait("d", 10_001)]).toEqual([9, 0]);
});

test("a flood of registrations, an oversized body and a stalled request each get their status", async () => {
  const { url, port } = await startServe(makeWorld(), []);
  const stalled = text(
    connect(port, "127.0.0.1").on("connect", function () {
      this.write("POST /mcp HTTP/1.1\r\n");
    }),
  );
  const { access_token } = await signIn(url);
  const announce = (path, bytes) =>
    send(`${url}${path}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${access_token}`, "Content-Length": bytes, Connection: "close" },
      body: "x",
    });
  expect([(await announce("/oauth/register", 1e6)).status, (await announce("/mcp", 4e7)).status]).toEqual([413, 413]);
  const flood = await Promise.all(Array.from({ length: 100 }, () => register(url)));
  expect([flood.filter(({ status }) => status === 429).length, (await rpc(url, access_token)).status]).toEqual([
    41, 200,
  ]);
  expect(await stalled).toMatch(/^HTTP\/1.1 408/);
});

describe("a client ID metadata document", () => {
  test("is never fetched from a private address", async () => {
    const check = (url, addresses) => publicAddressesOf(new URL(url), async () => addresses).catch(() => "refused");
    expect(
      await Promise.all([
        check("https://a.test/c", ["93.184.216.34"]),
        check("https://a.test/c", ["93.184.216.34", "10.0.0.1"]),
        check("https://a.test/", ["93.184.216.34"]),
      ]),
    ).toEqual([["93.184.216.34"], "refused", "refused"]);
  });

  test("must name itself, be small, and come with no redirect", async () => {
    const world = makeWorld();
    const { key, cert } = await makeCertificate(world);
    const server = createServer({ key, cert }, ({ url, headers }, response) => {
      const document = {
        client_id: `https://${headers.host}/good`,
        client_name: "Documented",
        redirect_uris: [CALLBACK],
        padding: url === "/big" ? "x".repeat(20_000) : "",
      };
      response.writeHead(url === "/moved" ? 302 : 200, { Location: "/good" }).end(JSON.stringify(document));
    });
    const base = `https://localhost:${await world.listen(server)}`;
    const clients = new Clients(new Signer(SECRET), (url) => fetchFrom(url, ["127.0.0.1"], cert));
    expect((await clients.find(`${base}/good`)).client_name).toBe("Documented");
    for (const [path, cause] of [
      ["other", "own URL"],
      ["big", "too large"],
      ["moved", "302"],
    ])
      await expect(clients.find(`${base}/${path}`)).rejects.toThrow(cause);
  });
});

describe("serve refuses to start", () => {
  const good = {
    PADDOCK_PUBLIC_BASE_URL: "https://p.test",
    PADDOCK_OAUTH_ADMIN_PIN: PIN,
    PADDOCK_OAUTH_JWT_SECRET: SECRET,
  };
  test.each([
    [{ ...good, PADDOCK_OAUTH_JWT_SECRET: "" }, "127.0.0.1", /JWT_SECRET is not set/],
    [{ ...good, PADDOCK_OAUTH_ADMIN_PIN: "change-me-long-random-pin" }, "127.0.0.1", /PIN is a placeholder/],
    [{ ...good, PADDOCK_PUBLIC_BASE_URL: "https://p.test/mcp" }, "127.0.0.1", /ends in \/mcp/],
    [{ PADDOCK_AUTH_MODE: "none" }, "0.0.0.0", /loopback only/],
    [{ ...good, PADDOCK_AUTH_MODE: "none" }, "127.0.0.1", /loopback only/],
    [{ PADDOCK_AUTH_MODE: "token" }, "127.0.0.1", /TOKEN is not set/],
    [{ LOCAL_SHELL_MCP_ALLOW_FULL_CONTAINER: "true" }, "127.0.0.1", /not a container/],
  ])("with %j on %s", (variables, host, message) => {
    expect(() => readServeEnvironment(variables, host, join(makeWorld().home, "serve"), false)).toThrow(message);
  });

  test("and says so in one message; with nothing set it prints a PIN of its own", async () => {
    const world = makeWorld();
    expect(
      await world.run(["serve", "--port", "0"], { env: { PADDOCK_PUBLIC_BASE_URL: "https://p.test" } }),
    ).toMatchObject({ code: 125, stderr: expect.stringMatching(/^paddock: .*PIN is not set.*\n$/) });
    const { url, printed } = await startServe(world, [], { env: { PADDOCK_OAUTH_ADMIN_PIN: "" } });
    expect((await postForm(`${url}/console/login`, { pin: /PIN: +(\S+)/.exec(printed())[1] })).status).toBe(303);
  });
});
