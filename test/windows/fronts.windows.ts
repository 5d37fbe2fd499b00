import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Agent, setGlobalDispatcher } from "undici";
import { expect, test } from "vitest";
import { pipeNameOf, Registry } from "../../src/boundary/authority/sockets/registry.ts";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, eventually, screenOf, startScreen } from "../support/agent.ts";
import { nodeScript } from "../support/backends.ts";
import { connectOverHttp, rpc, signIn, startServe } from "../support/serve.ts";
import { makeWorld, names, read } from "../support/world.ts";
import { IS_WINE, isRunning } from "./support.ts";

// Under Wine 8 a connection fails if TCP keep-alive is asked for first, as `fetch` does.
if (IS_WINE) setGlobalDispatcher(new Agent({ connect: { keepAlive: false } }));

const LEAVES_MARK = nodeScript('fs.writeFileSync("ran", "")');
const recordsOf = (world) => new Registry(findLocations({ HOME: world.home })).records();

test("the named pipes tell nothing without their secret, and a killed session frees its id", async () => {
  const world = makeWorld();
  const screen = await startScreen(world, ["shop"]);
  const [record] = recordsOf(world);
  for (const name of ["tool", "operator"]) {
    const pipe = connect(pipeNameOf(record, name));
    await once(pipe, "connect");
    pipe.write('{"type":"hello","secret":"wrong"}\n');
    expect(await text(pipe), name).toBe("");
  }
  expect((await world.run(["sessions"])).stdout).toMatch(/^shop /);
  expect((await world.run(["start", "--json", "shop"])).code).toBe(125);

  screen.child.kill();
  await once(screen.child, "exit");
  expect((await startScreen(world, ["shop"])).id).toBe("shop");
});

test("attach answers for a detached session, and ends it", async () => {
  const world = makeWorld();
  expect(await world.run(["start", "--detach", "shop"])).toMatchObject({ code: 0 });
  const [{ pid }] = recordsOf(world);
  world.cleanups.push(() => isRunning(pid) && process.kill(pid));
  const agent = await connectAgent(world, ["--session", "shop"]);
  const screen = screenOf(world.paddock(["attach", "--json"]));
  await screen.next("session_started");

  const request = { write: [world.outside.toUpperCase()], reason: "test" };
  await Promise.all([agent.call("request_access", request), screen.answer("y")]);
  await agent.call("write_file", { path: "..\\outside\\a.txt", content: "granted" });
  expect(read(join(world.outside, "a.txt"))).toBe("granted");
  screen.type("/end");
  await eventually(() => !isRunning(pid));
});

test("serve signs a client in, and runs what the person allows", async () => {
  const world = makeWorld();
  const { url } = await startServe(world);
  expect((await rpc(url)).status).toBe(401);
  const headers = { Authorization: `Bearer ${(await signIn(url)).access_token}` };
  const agent = await connectOverHttp(world, url, { transport: { requestInit: { headers } } });
  expect(await agent.text("read_file", { path: "README.md" })).toBe("# project\n");
  const download = await agent.call("create_download", { path: "README.md" });
  expect(await (await fetch(download.url)).text()).toBe("# project\n");

  const screen = screenOf(world.paddock(["attach", "--json"]));
  await screen.next("session_started");
  const [result] = await Promise.all([agent.call("execute", { command: LEAVES_MARK }), screen.answer("y")]);
  expect(result).toMatchObject({ exit_code: 0, changed: ["ran"] });
  const [{ pid }] = recordsOf(world);
  screen.type("/end");
  await eventually(() => !isRunning(pid));
});

test.each(["sandbox", "run"])("without MXC, paddock %s runs nothing and says how to get a sandbox", async (command) => {
  const world = makeWorld();
  const { code, stderr } = await world.run([command, "--", ...LEAVES_MARK]);
  expect(stderr).toMatch(/nothing is run.*mxc-sdk.*WSL 2/);
  expect(stderr).not.toMatch(/Using none|could not be removed/);
  expect([code, names(world.project)]).toEqual([125, ["README.md"]]);
});

test("without MXC, doctor fails and says why", async () => {
  const { code, stdout } = await makeWorld().run(["doctor"]);
  expect(stdout).toMatch(/✗ sandbox.*\n {2}fix: .*mxc-sdk.*\n! The mxc backend .*\n$/);
  expect(code).toBe(1);
});

test("a credential is refused with the reason, and its token stays withheld", async () => {
  const world = makeWorld();
  const args = ["--root", world.project, "-c", "credentials.acme={env: ACME_TOKEN, hosts: [api.acme.test]}"];
  const agent = await connectAgent(world, args, { env: { ACME_TOKEN: "0123456789abcdef0123" } });
  const { error } = await agent.call("request_access", { credentials: ["acme"], reason: "test" });
  expect(error.message).toContain("not available on Windows");
  expect((await agent.call("session_info")).withheld).toContain("ACME_TOKEN");
});
