// The proxy and the forwards on the test's own loopback, driven byte by byte.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { publishPort } from "../../src/boundary/egress/forwards.ts";
import { Gateway } from "../../src/boundary/egress/gateway.ts";
import { Listener } from "../../src/boundary/egress/listener.ts";
import { findLocations } from "../../src/os/locations.ts";
import { OWN_LOOPBACK } from "../../src/os/loopback.ts";
import { eventually } from "../support/agent.ts";
import { makeWorld } from "../support/world.ts";

async function openProxy(world) {
  const gateway = new Gateway({
    inherited: {},
    locations: findLocations(world.env),
    rules: () => ({ allow: ["127.0.0.1"], deny: [] }),
    ask: async () => {},
    onRefused() {},
  });
  await gateway.open(OWN_LOOPBACK);
  world.cleanups.push(() => gateway.close());
  return gateway.ports()[0];
}

function open(port, bytes = "") {
  const socket = connect({ port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
  socket.write(bytes, "latin1");
  return socket;
}

const exchange = async (port, bytes) => (await buffer(open(port, bytes))).toString("latin1");
const get = (port, path = "/", more = "") => `GET http://127.0.0.1:${port}${path} HTTP/1.1\r\nHost: x\r\n${more}\r\n`;

describe("a forwarded request", () => {
  /** A host that answers with the bytes that it got, once they end as given. */
  const mirror = (world, ending = "\r\n\r\n") =>
    world.listen(
      createServer((socket) => {
        let got = "";
        socket.on("data", (bytes) => (got += bytes.toString("latin1")).endsWith(ending) && socket.end(got, "latin1"));
      }),
    );

  test("keeps its path, version and headers, but for those of the proxy", async () => {
    const world = makeWorld();
    const [proxy, port] = [await openProxy(world), await mirror(world)];
    const headers = "x-a: 1\r\nX-A: caf\xe9\r\n";
    const sent = `GET http://127.0.0.1:${port}/a/../%2e?q={1} HTTP/1.0\r\nHost: b.test\r\nProxy-Authorization: x\r\n${headers}\r\n`;
    expect(await exchange(proxy, sent)).toBe(
      `GET /a/../%2e?q={1} HTTP/1.0\r\nHost: 127.0.0.1:${port}\r\nConnection: close\r\n${headers}\r\n`,
    );
    expect(await exchange(proxy, get(port).replace("GET", "POST"))).toMatch(/close\r\nContent-Length: 0\r\n\r\n$/);
  });

  test("keeps a body in chunks framed, even for a GET", async () => {
    const world = makeWorld();
    const [proxy, port] = [await openProxy(world), await mirror(world, "0\r\n\r\n")];
    const body = "5\r\nGET /\r\n0\r\n\r\n";
    expect(await exchange(proxy, get(port, "/", "Transfer-Encoding: chunked\r\n") + body)).toContain(`\r\n\r\n${body}`);
  });

  test("streams both ways, after the host's 100 Continue", async () => {
    const world = makeWorld();
    const { port } = await world.webServer((request, response) => request.pipe(response));
    const head = get(port, "/", "Expect: 100-continue\r\nContent-Length: 6\r\n").replace("GET", "PUT");
    const client = open(await openProxy(world), head);
    let answer = "";
    client.on("data", (bytes) => (answer += bytes));
    for (const [awaited, next] of [
      ["100 Continue", "one"],
      ["one", "two"],
      ["two", ""],
    ]) {
      await eventually(() => answer.includes(awaited));
      client.write(next);
    }
    expect(answer).toMatch(/^HTTP\/1.1 100 Continue\r\n\r\nHTTP\/1.1 200 OK/);
  });

  test("is answered though the client has ended its sending", async () => {
    const world = makeWorld();
    const { port } = await world.webServer((_, response) => setTimeout(() => response.end("late"), 50));
    expect(await text(open(await openProxy(world), get(port)).end())).toMatch(/^HTTP\/1.1 200 .*late$/s);
  });

  test("carries no second request along", async () => {
    const world = makeWorld();
    const proxy = await openProxy(world);
    const { port, seen } = await world.webServer();
    await once(
      open(proxy, get(port, "/1") + get(port, "/2"))
        .resume()
        .end(),
      "close",
    );
    expect(await exchange(proxy, get(port, "/3"))).toContain("served /3");
    expect(seen.map(({ url }) => url)).not.toContain("/2");
  });

  test("ends when the host closes at once", async () => {
    const world = makeWorld();
    const port = await world.listen(createServer((socket) => socket.resetAndDestroy()));
    expect(await exchange(await openProxy(world), get(port))).toMatch(/^$|^HTTP\/1.1 502/);
  });

  test("can upgrade to a WebSocket", async () => {
    const world = makeWorld();
    const proxy = await openProxy(world);
    const { port, server } = await world.webServer();
    new WebSocketServer({ server }).on("connection", (peer) => peer.on("message", (got) => peer.send(got)));
    const finishRequest = (request) => Object.assign(request, { path: `http://127.0.0.1:${port}/` }).end();
    const socket = new WebSocket(`ws://127.0.0.1:${proxy}/`, { finishRequest });
    await once(socket, "open");
    socket.send("hi");
    expect(String((await once(socket, "message"))[0])).toBe("hi");
    socket.terminate();
  });
});

describe("slots", () => {
  const socks = (port) => `\x05\x01\x00\x05\x01\x00\x01\x7f\x00\x00\x01${String.fromCharCode(port >> 8, port & 0xff)}`;
  const WAYS = {
    HTTP: (port) => get(port),
    upgrade: (port) => get(port, "/", "Connection: upgrade\r\nUpgrade: x\r\n"),
    CONNECT: (port) => `CONNECT 127.0.0.1:${port} HTTP/1.1\r\n\r\n`,
    SOCKS5: socks,
  };

  /** A host that neither answers nor closes. */
  async function silentHost(world) {
    const server = createServer({ allowHalfOpen: true });
    return { server, port: await world.listen(server) };
  }

  async function abandon(count, port, bytes, host) {
    for (let made = 0; made < count; made++) {
      const client = open(port, bytes).resume();
      await once(host.server, "connection");
      // It stays open on this side, which looks the same to the proxy as one that was killed.
      client.end().unref();
    }
  }

  test.each(Object.entries(WAYS))("that %s clients gave up are used again", async (_, request) => {
    const world = makeWorld();
    const [proxy, silent, { port }] = [await openProxy(world), await silentHost(world), await world.webServer()];
    await abandon(520, proxy, request(silent.port), silent);
    expect(await exchange(proxy, get(port))).toContain("served /");
  });

  test("of a forwarded port are used again", async () => {
    const world = makeWorld();
    const silent = await silentHost(world);
    const listener = await publishPort(async () => OWN_LOOPBACK, silent.port);
    world.cleanups.push(() => listener.close());
    await abandon(520, listener.port, "", silent);
    silent.server.on("connection", (socket) => socket.end("awake"));
    expect(await exchange(listener.port, "")).toBe("awake");
  });

  async function smallListener(world, halfClosedMs) {
    const clients = [];
    const serve = (client) => clients.push(client.resume());
    const listener = new Listener(await OWN_LOOPBACK.listen(0), serve, { connections: 2, halfClosedMs });
    world.cleanups.push(() => listener.close());
    async function add() {
      const count = clients.length;
      const socket = open(listener.port).resume();
      await eventually(() => clients.length > count || socket.readableEnded);
      return socket;
    }
    return { add, clients, alive: () => clients.map((client) => !client.destroyed) };
  }

  test("stay with idle clients, and are taken from one that is stuck", async () => {
    const { add, clients, alive } = await smallListener(makeWorld(), 60_000);
    for (let count = 0; count < 3; count++) await add();
    expect(alive()).toEqual([true, true]);
    clients[1].pause();
    await add();
    expect(alive()).toEqual([true, false, true]);
  });

  test("are freed in time with no need for them", async () => {
    const { add, alive } = await smallListener(makeWorld(), 50);
    await add();
    (await add()).end();
    await eventually(() => !alive()[1]);
    expect(alive()).toEqual([true, false]);
  });
});
