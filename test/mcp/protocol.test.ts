import { describe, expect, test } from "vitest";
import { connectAgent, eventually, jsonLines, openSession, startScreen } from "../support/agent.ts";
import { makeWorld, markedSleep, put, read } from "../support/world.ts";

const MODERN = {
  _meta: {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "bare", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  },
};
const hello = (protocolVersion) => ({ protocolVersion, capabilities: {}, clientInfo: { name: "bare", version: "1" } });

/** A client with no SDK. Any line on stdout that is not JSON fails the test. */
function bareClient(world, args = ["--root", world.project]) {
  const child = world.paddock(["mcp", ...args]);
  const received = jsonLines(child);
  let lastId = 0;
  const send = (message) => child.stdin.write(`${typeof message === "string" ? message : JSON.stringify(message)}\n`);
  function request(method, params) {
    const id = ++lastId;
    send({ method, params, jsonrpc: "2.0", id });
    return eventually(() => received.find((message) => message.id === id));
  }
  return { received, send, request };
}

describe("a bare client", () => {
  test("lists a folder in a session started in /tmp itself", async () => {
    const world = makeWorld();
    const visible = makeWorld({ under: "/tmp" }).root.slice("/tmp/".length);
    const screen = await startScreen(world, [], { cwd: "/tmp" });
    const client = bareClient(world, []);
    await client.request("initialize", hello("2024-11-05"));
    client.send({ jsonrpc: "2.0", method: "notifications/initialized" });
    const { result } = await client.request("tools/call", {
      name: "execute",
      arguments: { session_id: screen.id, command: ["ls", "-la"] },
    });
    expect(JSON.parse(result.content[0].text)).toMatchObject({
      exit_code: 0,
      stdout: expect.stringContaining(visible),
    });
    expect((await screen.next("command_started")).command).toEqual(["ls", "-la"]);
    expect((await screen.next("command_finished")).exit_code).toBe(0);
  });

  test.each(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])(
    "of protocol %s gets its own version, and the tools",
    async (version) => {
      const client = bareClient(makeWorld());
      expect((await client.request("initialize", hello(version))).result).toMatchObject({
        protocolVersion: version,
        instructions: expect.stringContaining("sandbox"),
      });
      expect((await client.request("tools/list")).result.tools.map((tool) => tool.name)).toContain("execute");
    },
  );

  test.each([
    ["server/discover alone", [["server/discover", MODERN]], MODERN],
    [
      "server/discover, then initialize",
      [
        ["server/discover", MODERN],
        ["initialize", hello("2025-06-18")],
      ],
      {},
    ],
    [
      "initialize, then server/discover",
      [
        ["initialize", hello("2025-06-18")],
        ["server/discover", MODERN],
      ],
      {},
    ],
  ])("that sends %s reaches tools/list", async (_, opening, params) => {
    const client = bareClient(makeWorld());
    for (const [method, openingParams] of opening) await client.request(method, openingParams);
    expect((await client.request("tools/list", params)).result.tools.length).toBeGreaterThanOrEqual(10);
  });

  test("gets a named error for each malformed message, and the front goes on", async () => {
    const client = bareClient(makeWorld());
    for (const line of ["{not json", "42", "[]", { jsonrpc: "2.0", id: "x", method: 7 }]) client.send(line);
    await eventually(() => client.received.length === 4);
    expect(client.received.map(({ id, error }) => [id, error.code])).toEqual([
      [null, -32700],
      [null, -32600],
      [null, -32600],
      ["x", -32600],
    ]);

    await client.request("initialize", hello("2025-03-26"));
    expect((await client.request("no/such")).error.code).toBe(-32601);
    expect((await client.request("tools/call", { name: "no_such" })).error.code).toBe(-32602);
    const { result } = await client.request("tools/call", {
      name: "write_file",
      arguments: { path: "a", content: "x".repeat(33 * 2 ** 20) },
    });
    expect([result.isError, JSON.parse(result.content[0].text).error.code]).toEqual([true, "too_large"]);

    client.send([
      { jsonrpc: "2.0", id: "a", method: "ping" },
      { jsonrpc: "2.0", method: "notifications/initialized" },
      { jsonrpc: "2.0", id: "b", method: "ping" },
    ]);
    expect((await eventually(() => client.received.find(Array.isArray))).map(({ id }) => id)).toEqual(["a", "b"]);
  });

  test("that closes its input at once still gets its answers", async () => {
    const world = makeWorld();
    const input = JSON.stringify({
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "read_file", arguments: { path: "README.md" } },
    });
    const { code, stdout } = await world.run(["mcp", "--root", "."], { input });
    expect([code, JSON.parse(stdout).result.content[0].text]).toEqual([0, "# project\n"]);
  });
});

describe.each([
  ["2025", {}],
  ["2026-07-28", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
])("the official client, on protocol %s,", (_, options) => {
  test("runs calls concurrently, hears progress and cancels", async () => {
    const world = makeWorld();
    const screen = await startScreen(world);
    const agent = await connectAgent(world, ["--session", screen.id], { client: options });
    const progress = [];
    const waiting = agent.call(
      "execute",
      { shell: "echo working; until [ -e go ]; do sleep 0.02; done" },
      { onprogress: ({ message }) => progress.push(message) },
    );
    await eventually(() => progress.includes("working"));
    await agent.call("write_file", { path: "go", content: "" });
    expect((await waiting).exit_code).toBe(0);

    const sleep = markedSleep();
    const controller = new AbortController();
    const cancelled = agent.call("execute", { shell: sleep.script }, { signal: controller.signal });
    await expect.poll(sleep.running).toBe(1);
    controller.abort();
    await expect(cancelled).rejects.toThrow();
    await expect.poll(sleep.running).toBe(0);
  });
});

test("schemas are flat, and readers say that they only read", async () => {
  const { tools } = await (await connectAgent(makeWorld(), [])).client.listTools();
  expect(JSON.stringify(tools)).not.toMatch(/"(\$ref|anyOf|oneOf|allOf)"/);
  expect(Buffer.byteLength(JSON.stringify(tools))).toBeLessThan(16_000);
  const readers = tools.filter((tool) => tool.annotations.readOnlyHint).map((tool) => tool.name);
  expect(readers.toSorted()).toEqual([
    "environment_info",
    "get_image",
    "list_directory",
    "list_files",
    "poll_job",
    "read_file",
    "search_text",
    "session_info",
  ]);
  expect(tools.every((tool) => tool.inputSchema.required.includes("session_id"))).toBe(true);
});

test("mangled arguments are mended, and wrong ones are named", async () => {
  const world = makeWorld({ files: { lines: "1\n2\n3\n4\n5\n6\n" } });
  const { agent } = await openSession(world);
  expect(await agent.text("read_file", { path: "lines", limit: "5", offset: null })).toMatch(/^1\n2\n3\n4\n5\n\[/);
  expect((await agent.call("execute", { command: '["ls", "lines"]' })).stdout).toBe("lines\n");
  expect(
    (await agent.call("execute", { command: [], shell: "echo hi", cwd: "", env: null, session_id: null })).stdout,
  ).toBe("hi\n");
  expect((await agent.call("execute", { command: "echo $N | tr 1 2", env: '{"N": 1}' })).stdout).toBe("2\n");
  expect((await agent.call("execute", { command: "true" })).exit_code).toBe(0);
  expect((await agent.call("execute", { command: "[ -e lines ]" })).exit_code).toBe(0);
  await agent.call("write_file", { path: "lines", content: "" });
  expect(read(world.path("lines"))).toBe("");

  const message = async (tool, input) => (await agent.call(tool, input)).error.message;
  expect(await message("write_file", { path: "a" })).toBe("content: expected string, but it is missing.");
  expect(await message("read_file", { path: "a", limit: "many" })).toContain("limit: expected number");
  expect(await message("execute", { shell: "true", timeout: 5 })).toContain("the nearest is timeout_seconds");
});

test("a request of 20 MiB goes through both the front and the session", async () => {
  const world = makeWorld();
  const { agent } = await openSession(world);
  await agent.call("write_file", { path: "big", content: "x".repeat(20 * 2 ** 20) });
  expect(read(world.path("big")).length).toBe(20 * 2 ** 20);
});

test("`mcp --root` names a folder that is not there", async () => {
  const world = makeWorld();
  put(world.path("file"), "");
  expect(await world.run(["mcp", "--root", "file"])).toMatchObject({
    code: 125,
    stdout: "",
    stderr: expect.stringContaining("is not a folder"),
  });
});
