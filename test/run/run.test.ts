// `paddock run`, with ordinary programs.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, pastGuard, screenOf } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { finished, LANDLOCK, makeWorld, markedSleep, names, PADDOCK, put, read } from "../support/world.ts";

const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;

/** A script that calls one tool through `paddock mcp`, and prints the reply. */
function calling(name, input) {
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } };
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "inside", version: "1" } };
  const lines = [{ jsonrpc: "2.0", id: 0, method: "initialize", params: hello }, call].map((message) =>
    JSON.stringify(message),
  );
  return `{ printf '%s\\n' '${lines.join("' '")}'; ${waitFor(`$TMPDIR/${name}`)}; } | node ${PADDOCK} mcp --here | { grep -m1 '"id":1'; touch $TMPDIR/${name}; }`;
}

test("streams, arguments and the status pass through, and nothing outlives the program", async () => {
  const world = makeWorld();
  const sleeper = markedSleep();
  const script = `setsid ${sleeper.script} & cat; echo "$1" >&2; exit 7`;
  const [result, missing, unusable, none] = await Promise.all([
    world.run(["run", "sh", "-c", script, "sh", "--id"], { input: "given" }),
    world.run(["run", "--", "no-such-program"]),
    world.run(["run", "./README.md"]),
    world.run(["run"]),
  ]);
  expect(result).toMatchObject({
    code: 7,
    stdout: "given",
    stderr: expect.stringMatching(/\n--id\n.*recorded no change/),
  });
  expect(sleeper.running()).toBe(0);
  expect([missing.code, unusable.code, none.code]).toEqual([127, 126, 125]);
  expect(names(world.project)).toEqual(["README.md"]);
});

test("a run is several steps, and its summary says what happened and how to undo it", async () => {
  const world = makeWorld({ files: { "README.md": "old\n", "gone.txt": "kept\n" } });
  const [open, closed] = [await world.webServer(), await world.webServer()];
  const fetch = ({ port }) => `curl -s --noproxy '' http://127.0.0.1:${port}/`;
  const next = join(world.outside, "next");
  const script = `echo new >README.md; ${waitFor(next)}; rm gone.txt; echo x >"$(printf 'a\\033[2J')"; echo x >.envrc; ${fetch(open)}; ${fetch(closed)}; exec sleep 600`;
  const child = world.paddock([
    "run",
    "--id",
    "day",
    "-c",
    `session.grants.hosts=["127.0.0.1:${open.port}"]`,
    "sh",
    "-c",
    script,
  ]);
  const running = finished(child);
  const journal = async () => (await world.host("cat ~/.local/state/paddock/history/*/store/running/*")).stdout;
  await expect.poll(journal, { interval: 200 }).toContain("(part 2)");
  put(next, "");
  await expect
    .poll(async () => (await world.host("cat ~/.local/state/paddock/sessions/*/audit.jsonl")).stdout)
    .toContain("blocked");
  child.kill("SIGTERM");

  const { signal, stderr } = await running;
  expect(signal).toBe("SIGTERM");
  expect(stderr).toContain(`
  created    .envrc, a\\x1b[2J
  changed    README.md
  deleted    gone.txt
  reached    127.0.0.1:${open.port}
  blocked    127.0.0.1:${closed.port}
  flagged    .envrc
  review     paddock diff day
  undo       paddock undo day --steps 2`);
  expect(await world.run(["undo", "day", "--steps", "2", "--yes"])).toMatchObject({ code: 0 });
  expect(names(world.project).map((name) => read(world.path(name)))).toEqual(["old\n", "kept\n"]);
});

test("the summary names what undo cannot restore, also when there is no step", async () => {
  const world = makeWorld({ files: { ".gitignore": "node_modules\n", "node_modules/left/index.js": "patched" } });
  world.commitAll();
  const { stderr } = await world.run(["run", "-c", "session.grants.write=[.git]", "rm", "-r", "node_modules"]);
  expect(stderr).toMatch(/only what undo cannot restore.\n {2}not kept +node_modules.*\n {2}git +it was writable/);
});

test("a program asks from inside, is granted from another terminal, and goes on", async () => {
  const world = makeWorld();
  const write = `echo x >${world.outside}/note`;
  const asks = [
    calling("execute", { shell: "true" }),
    calling("request_access", { reason: "A note", write: [world.outside] }),
  ];
  put(
    world.path("agent.sh"),
    [
      write,
      `node ${PADDOCK} attach`,
      ...asks,
      `${write} && echo written`,
      "printf '\\033[?1049hfull screen'; read line",
    ].join("\n"),
  );
  const terminal = inTerminal(world, ["run", "sh", "agent.sh"], { cols: 300 });
  await terminal.shows("That tool is not offered here");
  expect(terminal.text()).toContain("Read-only file system");
  expect(terminal.text()).not.toContain("runs inside");

  // The request waits, though no screen is attached yet.
  await expect
    .poll(async () => (await world.host("cat ~/.local/state/paddock/sessions/*/audit.jsonl")).stdout)
    .toContain("approval_requested");
  const screen = screenOf(world.paddock(["attach", "--json"]));
  await screen.answer("y");
  await terminal.shows("full screen");
  expect(terminal.raw()).toMatch(/granted[^]*written/);
  expect(read(join(world.outside, "note"))).toBe("x\n");
  expect(terminal.raw()).not.toContain("Widen the sandbox");

  screen.type(`/permission revoke ${world.outside}`);
  await terminal.exited;
  // The note is on the usual screen, below what was there before.
  await expect.poll(terminal.text).toMatch(/written[^]*stopped: its access to \S+outside was revoked/);
});

test("a connection's request goes when its program gives up, and a port can be granted unasked", async () => {
  const world = makeWorld();
  const child = world.paddock(["run", "sh"]);
  await once(child.stderr, "data");
  const screen = screenOf(world.paddock(["attach", "--json"]));
  await screen.next("command_started");
  for (const url of ["https://a.acme.test", "http://b.acme.test"]) {
    child.stdin.write(`curl -s ${url} &\n`);
    await screen.next("approval_requested");
    child.stdin.write("kill $!\n");
    expect(await screen.next("approval_resolved")).toMatchObject({ decision: "withdrawn" });
  }

  const { port: taken } = await world.webServer();
  child.stdin.write(`node -e 'http.createServer((_, reply) => reply.end("inside")).listen(${taken})'\n`);
  screen.type(`/permission allow-port ${taken}`);
  const [url] = /http\S+\d/.exec((await screen.next("notice", ({ text }) => text.includes("http"))).text);
  await expect.poll(async () => (await world.host(`curl -s ${url}`)).stdout).toBe("inside");
});

test("on Landlock a program can ask too", async () => {
  const world = makeWorld();
  const gaps = ["-c", "sandbox.accept_gaps=[protected_paths,file_metadata,proxy_port]"];
  const result = await world.run(["run", ...LANDLOCK, ...gaps, "sh", "-c", calling("session_info", {})]);
  expect(result.stdout).toContain('\\"backend\\":\\"landlock\\"');
});

test("in tmux a request pops up beside the program, and Ctrl-Z, resizing and Ctrl-C work", async () => {
  const world = makeWorld();
  const { port } = await world.webServer();
  const script = `echo up; read line; curl -s --noproxy '' http://127.0.0.1:${port}/page; echo; while read line; do echo "got $line at $(stty size)"; done`;
  put(world.path("agent.sh"), script);
  const socket = join(world.outside, "tmux");
  const rc = put(join(world.home, "rc"), "PS1='outer> '");
  const under = ["sh", "-c", `exec tmux -S ${socket} -f /dev/null new-session 'bash --noprofile --rcfile ${rc}'`];
  const terminal = inTerminal(world, [], { under });
  world.cleanups.push(() => world.host(`tmux -S ${socket} kill-server`));
  await terminal.shows("outer>");
  terminal.press(`node ${PADDOCK} run sh agent.sh\r`);
  await terminal.shows("\nup");
  // Another popup is in the way at first.
  await world.host(`tmux -S ${socket} send-keys Enter \\; display-popup -E 'sleep 2'`);

  await terminal.shows("Allow?");
  expect((await world.host(`tmux -S ${socket} capture-pane -p`)).stdout).not.toContain("Allow?");
  await pastGuard();
  terminal.press("y\r");
  await eventually(() => terminal.text().includes("served /page") && !terminal.screen().includes("runs inside"));

  terminal.press("\x1a");
  await terminal.shows("Stopped");
  terminal.resize(90, 31);
  await expect.poll(async () => (await world.host(`tmux -S ${socket} display -p '#{pane_width}'`)).stdout).toBe("90\n");
  terminal.press("fg\r");
  await expect
    .poll(() => (terminal.press("again\r"), terminal.text()), { interval: 300 })
    .toContain("got again at 30 90");
  terminal.press("\x03");
  await terminal.shows(`reached    127.0.0.1:${port}`);
  expect(existsSync(world.path(".claude"))).toBe(false);
});
