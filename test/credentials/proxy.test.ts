// What the credential proxy refuses, cleans and passes, through a real session.
import { createRequire } from "node:module";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { connectAgent, eventually, openSession } from "../support/agent.ts";
import { certificate, configure, loginOf, placesOf, tlsServer, TOKEN } from "../support/credentials.ts";
import { descendantsOf, LANDLOCK, makeWorld, put, read } from "../support/world.ts";

const CURL = 'curl -sS -H "Authorization: Bearer $ACME_TOKEN"';

async function setUp(respond, { allow, granted = true, hosts = async (_world) => [] } = {}) {
  const world = makeWorld();
  const tls = await certificate(world);
  const host = await tlsServer(world, tls, respond);
  const acme = { env: "ACME_TOKEN", hosts: [`localhost:${host.port}`, ...(await hosts(world))], allow };
  configure(world, { session: { grants: { credentials: granted ? ["acme"] : [] } }, credentials: { acme } });
  const env = { NODE_EXTRA_CA_CERTS: tls.certFile, ACME_TOKEN: TOKEN };
  return { world, tls, env, ...host, url: `https://localhost:${host.port}` };
}

const welcome = (request, response) => response.end(loginOf(request) === TOKEN ? "welcome" : "stranger");

test("a request that could take the token elsewhere is refused, and the token goes nowhere", async () => {
  let untrusted, other;
  const respond = (request, response) => {
    if (request.url === "/v1/away") response.writeHead(302, { Location: `http://127.0.0.1:${other.port}/landed` });
    welcome(request, response);
  };
  const hosts = async (world) => {
    untrusted = await tlsServer(world, await certificate(world, "stranger"), welcome);
    other = await world.webServer();
    return [`localhost:${untrusted.port}`, "plain.acme.test"];
  };
  const { world, env, url, port, seen, tls } = await setUp(respond, { allow: ["GET /v1/**"], hosts });
  const allowOther = ["-c", `sandbox.network.proxy.domains.allow=["127.0.0.1:${other.port}"]`];
  const { agent, screen } = await openSession(world, allowOther, {
    env: { ...env, NODE_TLS_REJECT_UNAUTHORIZED: "0" },
  });

  const cases = [
    [`${url}/v1/a?query=hidden`, "welcome"],
    [`${url}/v2/a`, "allows only GET /v1/**"],
    [`-X DELETE ${url}/v1/a`, "allows only GET /v1/**"],
    [`-d @/bin/sh ${url}/v1/a`, "allows only GET /v1/**"],
    [`--path-as-is ${url}/v1/../admin`, "has . or .."],
    [`--path-as-is ${url}/v1/%2e%2E/admin`, "has . or .."],
    [`${url}/v1/a%2Fb`, "encoded slash"],
    [`-H 'X-HTTP-Method-Override: DELETE' ${url}/v1/a`, "take it for another request"],
    [`-H 'Host: other.acme.test' ${url}/v1/a`, "Host header names another server"],
    [`--request-target https://other.acme.test/v1/a ${url}`, "must name a path"],
    [`--noproxy '*' --connect-to ::localhost:${port} https://other.acme.test/v1/a`, "curl: (35)"],
    [`https://localhost:${untrusted.port}/v1/a`, "certificate of localhost is not trusted"],
    ["http://plain.acme.test/v1/a", "never sent over plain HTTP"],
    [`http://127.0.0.1:${other.port}/`, "which is only for localhost"],
    [`--location-trusted ${url}/v1/away`, "which is only for localhost"],
    [`-L ${url}/v1/away`, "served /landed"],
  ];
  const result = await agent.sh(cases.map(([args]) => `${CURL} ${args} 2>&1; echo ====`).join("\n"));
  expect(result.stdout.split("====\n").slice(0, -1)).toEqual(cases.map(([, said]) => expect.stringContaining(said)));
  expect(result.note).toContain("Paddock stopped");
  expect(seen.map((request) => request.url)).toEqual(["/v1/a?query=hidden", "/v1/away", "/v1/away"]);
  expect(untrusted.seen).toEqual([]);
  expect(other.seen.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  await screen.next("credential_used", ({ path, blocked }) => path === "/v2/a" && blocked.includes("allows only"));
  expect(screen.ofType("credential_used")[0]).toMatchObject({ name: "acme", method: "GET", path: "/v1/a" });

  // Only a login header gets the token.
  await agent.sh(`${CURL} -H "X-Note: $ACME_TOKEN" -H "X-Api-Key: $ACME_TOKEN" "${url}/v1/$ACME_TOKEN?t=$ACME_TOKEN"`);
  const { url: path, headers } = seen.at(-1);
  expect([path, headers["x-note"], headers["x-api-key"]].map((text) => text.includes(TOKEN))).toEqual([
    false,
    false,
    true,
  ]);

  const outside = await world.host(`${CURL} --cacert ${tls.certFile} -X DELETE ${url}/v2/a%2Fb`, { env });
  expect(outside.stdout).toBe("welcome");
});

test("replies stream, WebSockets pass, and an echo of the token is cleaned from each", async () => {
  let stream;
  const replies = {
    "/echo": ({ headers }, response) =>
      response.writeHead(200, TOKEN, { "X-Echo": headers.authorization }).end(`${headers.authorization} ${TOKEN}`),
    "/gzip": (_, response) => response.setHeader("Content-Encoding", "gzip").end(gzipSync(`packed ${TOKEN}`)),
    "/br": (_, response) => response.setHeader("Content-Encoding", "br").end(brotliCompressSync(`packed ${TOKEN}`)),
    "/zstd": (_, response) => response.setHeader("Content-Encoding", "zstd").end(TOKEN),
    "/cut": (_, response) => response.write("half", () => response.destroy()),
    "/stream": (_, response) => (stream = response).write(`first\n${TOKEN.slice(0, 20)}`),
  };
  let plain;
  const hosts = async (world) => [`127.0.0.1:${(plain = await world.webServer(replies["/echo"])).port}`];
  const { world, env, url, server } = await setUp((request, response) => replies[request.url](request, response), {
    hosts,
  });
  const verifyClient = ({ req }) => loginOf(req) === TOKEN;
  new WebSocketServer({ server, verifyClient, perMessageDeflate: true }).on("connection", (socket) =>
    socket.on("message", (message: Buffer) => {
      socket.send(`${message.toString()} ${TOKEN.slice(0, 10)}`, { fin: false });
      socket.send(`${TOKEN.slice(10)} a`);
      socket.close(4001, TOKEN);
    }),
  );
  const { agent, screen } = await openSession(world, [], { env });
  const standIn = (await agent.sh('printf %s "$ACME_TOKEN"')).stdout;

  const echoes = await agent.sh(
    `${CURL} -i ${url}/echo ${url}/gzip ${url}/br ${url}/zstd; curl -si -u "me:$ACME_TOKEN" ${url}/echo; ${CURL} ${url}/cut`,
  );
  expect(echoes.stdout).toContain(`X-Echo: Bearer ${standIn}`);
  expect(echoes.stdout.split(`packed ${standIn}`)).toHaveLength(3);
  expect(echoes.stdout).toContain("encoding that cannot be searched");
  expect(Buffer.from(/Basic (\S+)/.exec(echoes.stdout)[1], "base64").toString()).toBe(`me:${standIn}`);
  expect(echoes).toMatchObject({ exit_code: 18 });

  // A server on the loopback may speak plain HTTP, and is reached with the proxy or without.
  const ways = ["--noproxy '*'", "--noproxy ''", "--noproxy '' --proxytunnel", "--http2 -d body"];
  const local = await agent.sh(ways.map((way) => `${CURL} ${way} http://127.0.0.1:${plain.port}/; echo`).join("\n"));
  expect(local.stdout).toBe(`Bearer ${standIn} ${standIn}\n`.repeat(ways.length));
  expect(plain.seen.map(loginOf)).toEqual(ways.map(() => TOKEN));

  const { job_id } = await agent.call("start_command", { shell: `${CURL} -N ${url}/stream`, wait_seconds: 0 });
  expect(await agent.call("poll_job", { job_id, until: "first" })).toMatchObject({ stdout: "first\n" });
  stream.end(`${TOKEN.slice(20)} last`);
  await expect.poll(async () => (await agent.call("poll_job", { job_id })).stdout).toContain(`${standIn} last`);

  put(
    world.path("socket.cjs"),
    `const WebSocket = require(${JSON.stringify(createRequire(import.meta.url).resolve("ws"))});
    const socket = new WebSocket(process.argv[2], { headers: { authorization: "Bearer " + process.argv[3] } });
    socket.on("open", () => socket.send("hello")).on("message", (data) => console.log(String(data)));
    socket.on("close", (code, reason) => console.log(code, String(reason))).on("error", (error) => console.log(error.message));`,
  );
  const socket = await agent.sh(`node socket.cjs ${url} "$ACME_TOKEN"; node socket.cjs ${url} wrong`);
  expect(socket.stdout).toBe(`hello ${standIn} a\n4001 ${standIn}\nUnexpected server response: 401\n1006 \n`);
  expect(await placesOf(world, agent, TOKEN, [echoes, local, socket, screen.events])).toEqual([]);
});

test("a first use asks, a revoke holds at once, and the token's variable is never granted", async () => {
  const respond = (request, response) =>
    request.url === "/hold" ? response.write("held\n") : welcome(request, response);
  const { world, env, url, port, seen } = await setUp(respond, { granted: false, allow: ["GET /**"] });
  const { agent, screen, asking } = await openSession(world, ["-c", "sandbox.environment.pass=[ACME_TOKEN]"], { env });
  const listed = { name: "acme", hosts: [`localhost:${port}`], granted: false };
  expect(await agent.call("session_info")).toMatchObject({ credentials: [listed] });

  const first = await asking("n", "execute", { shell: `${CURL} ${url}/` });
  expect(first.request.details).toContainEqual({ label: "requests", value: "GET /**" });
  expect(first.result.denied).toMatchObject([{ request: { credentials: ["acme"] } }]);
  expect(seen).toEqual([]);
  expect((await asking("y", "request_access", first.result.denied[0].request)).result).toEqual({ status: "granted" });
  expect(await agent.sh(`${CURL} ${url}/`)).toMatchObject({ stdout: "welcome" });

  // A new proxy takes the place of one that has died.
  const proxy = descendantsOf(screen.child.pid).find((pid) =>
    read(`/proc/${pid}/cmdline`).includes("credential-proxy"),
  );
  process.kill(proxy, "SIGKILL");
  await expect.poll(async () => (await agent.sh(`${CURL} ${url}/`)).stdout).toBe("welcome");

  // The host stays open, so that only the token is taken back.
  await asking("y", "request_access", { reason: "test", host_ports: [port] });
  const { job_id } = await agent.call("start_command", {
    shell: `${CURL} -N ${url}/hold ${url}/next`,
    wait_seconds: 0,
  });
  await agent.call("poll_job", { job_id, until: "held" });
  screen.type("/permission revoke acme");
  await screen.next("grant_changed", ({ action }) => action === "revoked");
  await eventually(async () => (await agent.call("poll_job", { job_id })).status === "exited");
  expect(seen.filter((request) => request.url === "/next").map(loginOf)).not.toContain(TOKEN);

  const refusal = await agent.call("request_access", { reason: "test", env: ["ACME_TOKEN"] });
  expect(refusal.error).toMatchObject({
    code: "denied_by_policy",
    hint: expect.stringContaining('"credentials":["acme"]'),
  });
  const unknown = await agent.call("request_access", { reason: "test", credentials: ["other"] });
  expect(unknown.error.hint).toContain("These are: acme.");
  const outside = await asking("y", "without_sandbox", { shell: 'printf "is %s" "$ACME_TOKEN"', reason: "test" });
  expect(outside.result.stdout).toMatch(/^is acme_/);
  expect(await placesOf(world, agent, TOKEN, [first, outside, screen.events])).toEqual([]);
});

test("a source that fails or is empty is a refusal that names it", async () => {
  const { world, env, url, port } = await setUp(welcome);
  const script = put(world.path("token.sh"), `echo ${TOKEN}`);
  const secret = put(join(world.outside, "secret"), `${TOKEN}\nlogin: me\n`);
  const sources = {
    unset: [{ env: "NOT_SET" }, "there is none in the variable NOT_SET"],
    absent: [{ file: "~/absent" }, "there is none in the file"],
    blank: [{ file: put(join(world.home, "blank"), "\n") }, "is empty"],
    dotenv: [{ file: put(join(world.home, "dotenv"), `ACME_TOKEN=${TOKEN}\n`) }, "holds NAME=value"],
    wide: [{ file: put(join(world.home, "wide"), Buffer.from(`\uFEFF${TOKEN}\r\n`, "utf16le")) }, "not plain ASCII"],
    failing: [{ command: ["sh", "-c", `cat ${secret}; cat ${secret} >&2; exit 3`] }, "failed (3)"],
    silent: [{ command: ["true"] }, "printed nothing"],
    missing: [{ command: ["no-such-program"] }, "was not found"],
    steered: [{ command: ["sh", script] }, "the agent can change"],
    working: [{ command: ["cat", secret] }, "granted"],
  };
  const entry = (name, from) => ({ env: name === "working" ? "ACME_TOKEN" : name, from, hosts: [`localhost:${port}`] });
  const credentials = Object.fromEntries(Object.entries(sources).map(([name, [from]]) => [name, entry(name, from)]));
  configure(world, { credentials });
  const { agent, screen } = await openSession(world, [], { env: { ...env, ACME_TOKEN: "" } });
  screen.type("/permission yolo");
  await screen.next("mode_changed");

  for (const [name, [, said]] of Object.entries(sources)) {
    expect(await agent.text("request_access", { reason: "test", credentials: [name] })).toContain(said);
  }
  expect(screen.ofType("grant_changed").map(({ target }) => target)).toEqual(["working"]);
  expect(await agent.sh(`${CURL} ${url}/`)).toMatchObject({ stdout: "welcome" });
  expect(JSON.stringify(screen.events)).not.toContain(TOKEN);
});

test("on Landlock, and with a profile that hides no secret, the token is used and stays out", async () => {
  const { world, env, url } = await setUp(welcome);
  const args = ["--root", world.project, ...LANDLOCK, "-c", "session.profile=workspace"];
  const agent = await connectAgent(world, args, { env });
  const result = await agent.sh(`${CURL} ${url}/; echo; env; echo x >>"$SSL_CERT_FILE" || echo read-only`);
  expect(result.stdout).toMatch(/^welcome\n[^]*ACME_TOKEN=acme_[^]*read-only\n$/);
  expect(result.stdout).not.toContain(TOKEN);
});
