import { createHash, randomBytes } from "node:crypto";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { makeWorld, put } from "../support/world.ts";

const allowing = (...hosts) => ["-c", `sandbox.network.proxy.domains.allow=${JSON.stringify(hosts)}`];
const WAYS = { http: "", CONNECT: "-p", SOCKS5: "-x socks5h://${https_proxy#http://}" };
const through = (world, flags, script, options = {}) => world.sandbox([...flags, "--", "bash", "-c", script], options);

test.each(Object.entries(WAYS))("%s reaches an allowed address whole, and no other", async (_, way) => {
  const world = makeWorld();
  const payload = randomBytes(20_000_000);
  const { port, seen } = await world.webServer((_request, response) => response.end(payload));
  const script = `curl -sSf --noproxy '' ${way} http://127.0.0.1:${port}/ | (sleep 0.3; sha256sum)`;
  expect((await through(world, allowing("127.0.0.1"), script)).stdout).toContain(
    createHash("sha256").update(payload).digest("hex"),
  );

  const blocked = await through(world, allowing("example.com"), script);
  expect(blocked.stderr).toContain(
    `To allow it: -c 'sandbox.network.proxy.domains.allow=[example.com,"127.0.0.1:${port}"]'`,
  );
  expect(seen).toHaveLength(1);
});

test("a refusal is a 403 that says why, and there is no way around the proxy", async () => {
  const world = makeWorld();
  const { port, seen } = await world.webServer();
  const ask = async (flags, url) =>
    (await through(world, flags, `curl -s --noproxy '' -w '%{http_code}' ${url}`)).stdout;
  expect(await ask(allowing("localhost"), `http://localhost:${port}/`)).toMatch(
    /127.0.0.1, a local or private address.*\n403$/,
  );
  expect(
    await ask([...allowing("*"), "-c", "sandbox.network.proxy.domains.deny=[127.0.0.1]"], `http://0x7f.1:${port}/`),
  ).toMatch(/configuration denies 127.0.0.1.*\n403$/);
  expect((await through(world, allowing("127.0.0.1"), `curl -s --noproxy '*' http://127.0.0.1:${port}/`)).code).toBe(7);
  expect(seen).toEqual([]);
});

test("a body goes through, sized or chunked, and the Host header cannot name another host", async () => {
  const world = makeWorld({ files: { body: "x".repeat(3_000_000) } });
  const { port } = await world.webServer(async (request, response) =>
    response.end(`${(await text(request)).length} ${request.headers.host};`),
  );
  const post = (extra) => `curl -sS ${extra} --data-binary @body http://127.0.0.1:${port}/`;
  const { stdout } = await through(
    world,
    allowing("127.0.0.1"),
    `${post("-H 'Host: other.test'")}; ${post("-H 'Transfer-Encoding: chunked'")}`,
  );
  expect(stdout).toBe(`3000000 127.0.0.1:${port};`.repeat(2));
});

test("it applies its rules, then chains to the host's proxy with its login", async () => {
  const world = makeWorld();
  const origin = await world.webServer();
  const upstream = await world.webServer();
  upstream.server.on("connect", (request, socket) => {
    upstream.seen.push(request);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(origin.port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const url = `http://me:p%40ss@127.0.0.1:${upstream.port}`;
  const script =
    "curl -sS http://a.test/1; curl -sSp http://a.test/2; curl -s -o /dev/null -w ' %{http_code}' http://b.test/3";
  const { stdout } = await through(world, allowing("a.test"), script, { env: { HTTPS_PROXY: url, http_proxy: url } });
  expect(stdout).toBe("served http://a.test/1served /2 403");
  const login = `Basic ${btoa("me:p@ss")}`;
  expect(upstream.seen.map((request) => [request.url, request.headers["proxy-authorization"]])).toEqual([
    ["http://a.test/1", login],
    ["a.test:80", login],
  ]);
});

test("malformed and endless requests are refused, and the next one is served", async () => {
  const world = makeWorld();
  const { port } = await world.webServer();
  put(
    world.path("abuse.js"),
    `
    const send = (bytes) => new Promise((done) => {
      let answer = "";
      require("net").connect(new URL(process.env.http_proxy).port, "127.0.0.1").on("data", (data) => (answer += data)).on("error", () => {}).on("close", () => done(answer)).write(bytes);
    });
    const requests = ["nonsense\\r\\n\\r\\n", "GET / HTTP/1.1\\r\\n\\r\\n", "CONNECT x HTTP/1.1\\r\\n\\r\\n", "GET http://a/ HTTP/1.1\\r\\nA: " + "a".repeat(20000), "\\x05\\x01\\x02", "GET http://a/ HTT"];
    Promise.all(requests.map(send)).then((answers) => console.log(answers.map((answer) => answer.slice(9, 12)).join()));`,
  );
  expect(
    (await through(world, allowing("127.0.0.1"), `node abuse.js; curl -s http://127.0.0.1:${port}/ok`)).stdout,
  ).toBe("400,400,400,431,,\nserved /ok");
});

test("SSH, the JVM and Node are given their own settings", async () => {
  const world = makeWorld();
  const port = await world.listen(createServer((socket) => socket.end("SSH-2.0-test\r\n")));
  world.git("config", "--global", "core.sshCommand", "ssh -v -F /dev/null");
  // ssh fails once it has the server's greeting, which it logs.
  const ssh = `git ls-remote ssh://127.0.0.1:${port}/x 2>&1 | grep -o 'software version test'`;
  const script = `${ssh}; echo $NODE_USE_ENV_PROXY $JAVA_TOOL_OPTIONS`;
  expect((await through(world, allowing("127.0.0.1"), script, { input: null })).stdout).toMatch(
    /^software version test\n1 -Dhttp.proxyHost=127.0.0.1 .*-Dhttps.proxyPort=\d+\n$/,
  );
});
