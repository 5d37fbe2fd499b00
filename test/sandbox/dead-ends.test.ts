// A failure that the sandbox caused comes with the smallest request that works. Each test follows that request.
import { statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lookUpExplanation } from "../../src/explain/connections.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { followDenial, openWithoutPrompts } from "../support/denials.ts";
import { dial, makeWorld, PADDOCK, put, read } from "../support/world.ts";

test("a write asks for the file, the new folder or the folder above, whichever is the least that works", async () => {
  const world = makeWorld();
  const { agent } = await openWithoutPrompts(world);
  const cases = [
    ["echo x > DIR/new", "new", "file"],
    ["cp README.md DIR/copy", "copy", "file"],
    [`python3 -c "open('DIR/move.log', 'w')"`, "move.log", "file"],
    ["echo x >> DIR/old", "old"],
    ["(cd DIR; touch relative)", "relative", "file"],
    [`test -w DIR || ! echo 'Exception in thread "main" FileSystemException: DIR/j: Read-only file system' >&2`, ""],
    ["mkdir -p DIR/a/b", "a"],
    [`node -e 'fs.mkdirSync("DIR/made", {recursive: true})'`, "made"],
    ["mkdir DIR/plain", ""],
    ["mktemp -p DIR", ""],
    ["mktemp -d DIR/build.XXXX", ""],
    ["mkdir -p DIR/run-$$-$RANDOM$RANDOM/x", ""],
    [`python3 -c "import tempfile; tempfile.mkdtemp(dir='DIR')"`, ""],
    ["sed -i s/a/b/ DIR/old", ""],
    ["rm DIR/old", ""],
    ["ln -s old DIR/link", ""],
  ];
  const scripts = [];
  const wanted = { file: [], folder: [] };
  for (const [index, [template, target, create]] of cases.entries()) {
    const folder = join(world.outside, `case${index}`);
    put(join(folder, "old"), "a");
    const script = template.replaceAll("DIR", folder);
    const requests = (await agent.sh(script)).denied?.map(({ request }) => request);
    expect(requests, script).toEqual([{ reason: expect.any(String), write: [join(folder, target)], create }]);
    scripts.push(script);
    wanted[create ?? "folder"].push(...requests[0].write);
  }
  // Each case has a folder of its own, so no grant helps another.
  for (const [create, write] of Object.entries(wanted))
    await agent.call("request_access", { reason: "r", write, create });
  expect(await agent.sh(scripts.join(" && "))).toMatchObject({ exit_code: 0, stderr: "" });

  const first = join(world.outside, "case0");
  expect(await followDenial(agent, `rm ${first}/new`)).toEqual({ write: [first] });
  expect(await followDenial(agent, "echo x > ~/.toolrc")).toEqual({
    write: [join(world.home, ".toolrc")],
    create: "file",
  });
  expect(await agent.sh("mktemp -p ~")).toMatchObject({
    denied: [expect.not.objectContaining({ request: expect.anything() })],
    hint: expect.stringContaining("without_sandbox"),
  });
});

test("the prompt says that a new path is made as a file, and write_file's hint asks for one", async () => {
  const world = makeWorld();
  const { agent, asking } = await openSession(world);
  const write = () => agent.raw("write_file", { path: "~/notes", content: "kept" });
  const suggested = JSON.parse(/\{.*\}/.exec(JSON.parse((await write()).content[0].text).error.hint)[0]);
  const { request } = await asking("y", "request_access", { reason: "notes", ...suggested });
  expect(request.details[0].value).toBe(`${world.home}/notes (a new file)`);
  expect(statSync(join(world.home, "notes")).isFile()).toBe(true);
  await write();
  expect(read(join(world.home, "notes"))).toBe("kept");
});

test("a server of the host is named, however its client words the failure", async () => {
  const world = makeWorld();
  const { agent } = await openWithoutPrompts(world);
  const saying = (words) => `${dial(1).replace("(1,", "(PORT,")} 2>/dev/null || { echo '${words}' >&2; false; }`;
  const clients = [
    saying(`psql: error: connection to server at "localhost" (::1), port PORT failed: Connection refused`),
    saying("Could not connect to Redis at 127.0.0.1:PORT: Connection refused"),
    `python3 -c "import socket; socket.create_connection(('localhost', PORT))"`,
    "python3 client.py",
    "curl -s localhost:PORT",
  ];
  for (const client of clients) {
    const port = client.startsWith("curl") ? (await world.webServer()).port : await world.greeter();
    put(
      world.path("client.py"),
      `import socket\nHOST, PORT = "127.0.0.1", 0\nport = ${port}\nsocket.create_connection((HOST, port))\n`,
    );
    expect(await followDenial(agent, client.replaceAll("PORT", port)), client).toEqual({ host_ports: [port] });
  }

  const socket = await world.listen(
    createServer((client) => client.end()),
    join(world.outside, "db.sock"),
  );
  const script = `python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('${socket}')"`;
  expect(await followDenial(agent, script)).toEqual({ sockets: [socket] });
});

test("reading a database in WAL mode asks for its folder", async () => {
  const world = makeWorld();
  const sql = (name, statement) =>
    `python3 -c "import sqlite3; c = sqlite3.connect('../outside/${name}'); c.executescript('${statement}'); c.close()"`;
  await world.host(sql("app.data", "pragma journal_mode=wal; create table t(a)"));
  const { agent } = await openWithoutPrompts(world);
  const ordinary = await agent.sh(sql("missing/app.db", "select 1"));
  expect([ordinary.stderr, ordinary.denied]).toEqual([expect.stringContaining("unable to open"), undefined]);
  expect(await followDenial(agent, sql("app.data", "select * from t"))).toEqual({ write: [world.outside] });
});

test("a placeholder is never suggested, and ordinary failures get no word", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world, undefined, { env: { API_TOKEN: "made-up" } });
  const removal = await agent.sh("rm -r .claude");
  expect([removal.exit_code, removal.denied, removal.hint]).toEqual([
    1,
    undefined,
    expect.stringMatching(/placeholder/),
  ]);

  for (const script of [
    "curl -s localhost:1",
    `python3 -c "import socket; socket.create_connection(('localhost', 19))"`,
    `echo localhost:${await world.greeter()}; false`,
    "echo 'expected 200, got 401 Unauthorized'; false",
    "echo 'npm error code E401'; false",
    "grep -r API_TOKEN .",
    "API_TOKEN=own; echo $API_TOKEN; false",
    "echo ${OTHER_TOKEN:?}",
  ]) {
    const { exit_code, denied, hint } = await agent.sh(script);
    expect([exit_code > 0, denied, hint], script).toEqual([true, undefined, undefined]);
  }
});

test("`paddock sandbox` suggests one port, or one variable, and the flag opens no more", async () => {
  const world = makeWorld();
  const [database, other] = [await world.greeter(), await world.greeter()];
  const flagsFor = async (args, options?) => /To allow it: (.*)/.exec((await world.sandbox(args, options)).stderr)[1];
  const flag = await flagsFor(["--", "sh", "-c", dial(database)]);
  expect(flag).toBe(`--host-port ${database}`);
  expect(
    await world.sandbox([...flag.split(" "), "--", "sh", "-c", `${dial(database)}; ${dial(other)}`]),
  ).toMatchObject({
    code: 1,
    stdout: "hello from the host",
  });
  expect((await world.sandbox(["--host-port", "http", "--", "true"])).stderr).toContain("is not a port");

  const options = { env: { API_TOKEN: "made-up" } };
  const pass = await flagsFor(["-c", "sandbox.profile=agent", "--", "printenv", "API_TOKEN"], options);
  const again = `node ${PADDOCK} sandbox -c sandbox.profile=agent ${pass} -- printenv API_TOKEN`;
  expect((await world.host(again, options)).stdout).toBe("made-up\n");
});

test("a name that the proxy could not find is not blamed on a program that went around it", () => {
  const hintFor = (output) => lookUpExplanation(output, { hosts: { allow: [], deny: [] } }).hint;
  expect(hintFor("Error: getaddrinfo EAI_AGAIN a.test")).toContain("did not use");
  expect(hintFor("paddock: a.test could not be resolved (getaddrinfo EAI_AGAIN a.test)")).toBeUndefined();
});
