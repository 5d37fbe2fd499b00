// Each gap is shown to be real, and shown to be closed where it is not in force.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync, readlinkSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { defaultSettings } from "../../src/boundary/policy/settings.ts";
import { landlockTraits } from "../../src/boundary/launch/landlock/index.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import {
  descendantsOf,
  dial,
  makeWorld,
  markedSleep,
  names,
  put,
  read,
  WITHOUT_NAMESPACES,
  WORKSPACE,
} from "../support/world.ts";

const accepting = (...gaps) => [
  "-c",
  "sandbox.backend=landlock",
  "-c",
  `sandbox.accept_gaps=[protected_paths,file_metadata,${gaps.join()}]`,
];
const agentWith = (world, ...gaps) => connectAgent(world, ["--root", world.project, ...accepting(...gaps)]);
const python = (code) => `python3 -c 'import os, socket; ${code}'`;

test("auto picks it when bubblewrap cannot start, and runs nothing until its gaps are accepted", async () => {
  const world = makeWorld();
  expect(await world.sandbox([...WORKSPACE, "--", "touch", "ran"], { under: WITHOUT_NAMESPACES })).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/bwrap.*protected_paths.*file_metadata/),
  });
  const { agent, screen } = await openSession(world, [], { under: WITHOUT_NAMESPACES });
  screen.type("/permission yolo");
  expect([(await agent.sh("touch ran")).error.code, existsSync(world.path("ran"))]).toEqual([
    "sandbox_setup_failed",
    false,
  ]);
  await screen.answer("y");
  expect(await screen.next("sandbox_ready")).toMatchObject({
    backend: "landlock",
    notes: expect.arrayContaining([expect.stringContaining("bwrap")]),
  });
  expect((await agent.sh("touch ran")).exit_code).toBe(0);
});

test("protected_paths and file_metadata are real, and the first is flagged; bubblewrap has neither", async () => {
  const world = makeWorld();
  world.commitAll();
  const file = put(join(world.outside, "f"), "kept");
  put(join(world.home, ".ssh/id"), "");
  const scripts = ["echo x > .git/hooks/pre-commit", `chmod 600 ${file}`, "ls ~/.ssh | grep id"];
  const bubblewrap = await connectAgent(world);
  const { agent, screen } = await openSession(world, accepting());
  for (const script of scripts)
    expect([(await bubblewrap.sh(script)).exit_code, (await agent.sh(script)).exit_code], script).toEqual([1, 0]);
  expect((await screen.next("protected_path_changed")).path).toBe(world.path(".git/hooks/pre-commit"));
  expect([
    (await agent.sh(python(`os.truncate("${file}", 0)`))).exit_code,
    read(file),
    statSync(file).mode & 0o777,
  ]).toEqual([1, "kept", 0o600]);
});

test("proxy_port opens that number on other addresses, and nothing else", async () => {
  const world = makeWorld();
  const { port: web } = await world.webServer();
  const agent = await connectAgent(world, [
    "--root",
    world.project,
    ...accepting("proxy_port"),
    "-c",
    "sandbox.network.proxy.domains.allow=[127.0.0.1]",
  ]);
  const { stdout } = await agent.sh(`curl -s http://127.0.0.1:${web}/; echo " $http_proxy"`);
  const port = Number(/^served \/ .*:(\d+)/.exec(stdout)[1]);
  const twin = createServer((socket) => socket.end()).listen(port, "127.0.0.2");
  world.cleanups.push(() => twin.close());
  expect((await agent.sh(python(`socket.create_connection(("127.0.0.2", ${port}))`))).exit_code).toBe(0);
  for (const script of [
    dial(await world.greeter()),
    python(`socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", ${web}))`),
    python("socket.socket().listen()"),
  ])
    expect([(await agent.sh(script)).exit_code, (await world.host(script)).code], script).toEqual([1, 0]);
});

test("shared_loopback gives local servers and the host's, on sockets that are tied to the loopback", async () => {
  const world = makeWorld();
  const agent = await agentWith(world, "shared_loopback");
  expect((await agent.sh(dial(await world.greeter()))).stdout).toBe("hello from the host");
  expect(
    (await agent.sh(python('s = socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname())')))
      .exit_code,
  ).toBe(0);
  expect((await agent.sh(python("print(socket.socket().getsockopt(1, socket.SO_BINDTODEVICE, 16))"))).stdout).toBe(
    "b'lo\\x00'\n",
  );
  expect((await agent.sh(python('socket.socket().setsockopt(1, socket.SO_BINDTODEVICE, b"")'))).stderr).toContain(
    "not permitted",
  );
});

test("UDP, signals and limits stop at the sandbox, whatever is accepted", async () => {
  const world = makeWorld();
  const udp = createSocket("udp4").bind(0, "127.0.0.1");
  world.cleanups.push(() => udp.close());
  await once(udp, "listening");
  const { pid } = world.spawn("sleep", ["60"]);
  const agent = await agentWith(world, "shared_loopback", "shared_memory", "proxy_port");
  for (const script of [
    `echo x > /dev/udp/127.0.0.1/${udp.address().port}`,
    `kill -0 ${pid}`,
    "kill -0 $PPID",
    `prlimit --pid ${pid} --core=0`,
    `cat /proc/${pid}/environ`,
  ])
    expect([(await agent.sh(script)).exit_code, (await world.host(script)).code], script).toEqual([1, 0]);
});

test("shared_memory is closed until accepted", async () => {
  const world = makeWorld();
  const script = "python3 -c 'import multiprocessing; multiprocessing.Lock()'";
  expect([
    (await (await agentWith(world)).sh(script)).exit_code,
    (await (await agentWith(world, "shared_memory")).sh(script)).exit_code,
  ]).toEqual([1, 0]);
});

test("background processes live on as a job, settings lose only their tokens, and a new file at home can be read", async () => {
  const world = makeWorld();
  put(join(world.home, ".npmrc"), "@a:registry=https://r.test/\n//r.test/:_authToken=PLANTED\n");
  const [agent, sleep] = [await agentWith(world), markedSleep()];
  const { background, job_id, stdout } = await agent.sh(
    `(setsid ${sleep.script} &); npm config get @a:registry; cat ~/.npmrc; ls /proc/self/fd`,
  );
  expect([background, stdout, sleep.running()]).toEqual([true, "https://r.test/\n0\n1\n2\n3\n", 1]);
  await agent.call("stop_job", { job_id });
  await agent.text("read_file", { path: "README.md" });
  expect([sleep.running(), await agent.text("read_file", { path: put(join(world.home, "new"), "text") })]).toEqual([
    0,
    "text",
  ]);
});

test("a kernel too old for the policy is a named error, and an older one has more gaps", () => {
  const traits = (abi, allow = []) =>
    landlockTraits(abi, {
      settings: { ...defaultSettings("read_only"), network: { enabled: false, allow, deny: [] } },
      hasWritableRoot: false,
      acceptedGaps: [],
    });
  expect(() => traits(2)).toThrow(/ABI 2; confining writes needs Linux 6.2/);
  expect(() => traits(3, ["a.org"])).toThrow(/a proxy needs Linux 6.7/);
  expect([traits(4, ["a.org"]).gaps, traits(6).gaps]).toEqual([
    ["file_metadata", "proxy_port", "signals"],
    ["file_metadata"],
  ]);
});

test("SIGUSR1 opens no debugger in a session or a supervisor", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world, accepting());
  await agent.call("start_command", { shell: "sleep 60" });
  const bystander = world.spawn(process.execPath, [
    "--inspect-port=0",
    "-e",
    "console.log(); setInterval(() => {}, 1000)",
  ]);
  await once(bystander.stdout, "data");
  const supervisors = descendantsOf(screen.child.pid).filter((pid) =>
    read(`/proc/${pid}/cmdline`).includes("supervisor"),
  );
  const listeners = (pid) => {
    const inodes = names(`/proc/${pid}/fd`).map(
      (fd) => /^socket:\[(\d+)/.exec(readlinkSync(`/proc/${pid}/fd/${fd}`))?.[1],
    );
    return read("/proc/net/tcp")
      .split("\n")
      .filter((line) => inodes.includes(line.trim().split(/ +/)[9] ?? "")).length;
  };
  const pids = [screen.child.pid, ...supervisors];
  for (const pid of [...pids, bystander.pid]) process.kill(pid, "SIGUSR1");
  await expect.poll(() => listeners(bystander.pid)).toBe(1);
  expect([supervisors.length > 0, ...pids.map(listeners)]).toEqual([true, ...pids.map(() => 0)]);
});

test("a new file beside a denied one is refused, and the error names Landlock as a cause", async () => {
  const world = makeWorld({ files: { ".env": "PLANTED" } });
  const agent = await connectAgent(world, [
    "--root",
    world.project,
    ...accepting(),
    "-c",
    "sandbox.filesystem.deny=[.env]",
  ]);
  expect((await agent.call("write_file", { path: "new", content: "x" })).error.hint).toContain(
    "Landlock could not hide",
  );
});
