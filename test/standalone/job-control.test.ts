import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { LANDLOCK, makeWorld, PADDOCK, put } from "../support/world.ts";

const [CTRL_C, CTRL_Z] = ["\x03", "\x1a"];

// Its child is in a session of its own, where Ctrl-Z does not reach.
const COOKED = `
setsid sleep 600 &
trap 'exit 3' INT
echo up
while read line; do echo "got $line at $(stty size)"; done`;

// As an editor does, it reads Ctrl-Z itself, and restores the terminal before it stops.
const RAW = `
stty -icanon -isig -echo
echo up
while key=$(head -c1); do
  if [ "$key" = "$(printf '\\032')" ]; then
    stty sane; kill -TSTP 0; stty -icanon -isig -echo; echo resumed
  else echo "key $key"; fi
done`;

/** An interactive bash, in which `box` runs a program in the sandbox. */
async function openShell(flags: string[]) {
  const world = makeWorld({ files: { "cooked.sh": COOKED, "raw.sh": RAW, "inner.rc": "PS1='inner> '" } });
  const box = [process.execPath, PADDOCK, "sandbox", ...flags, "--"].map((word) => `'${word}'`).join(" ");
  const rc = put(join(world.home, "outer.rc"), `PS1='outer> '; set -b; alias box="${box}"`);
  const under = ["sh", "-c", `exec bash --noprofile --rcfile ${rc} -i`];
  const terminal = inTerminal(world, [], { under, cols: 300 });
  // An interactive bash ignores SIGTERM.
  world.cleanups.push(() => terminal.hangUp());
  await terminal.shows("outer>");

  /** Types `keys`, and waits until what is printed from then on matches. */
  async function type(keys: string, wanted: RegExp): Promise<string> {
    const start = terminal.raw().length;
    terminal.press(keys);
    await expect.poll(() => terminal.raw().slice(start), { interval: 10, timeout: 20_000 }).toMatch(wanted);
    return terminal.raw().slice(start);
  }

  /** The states of the processes called `name` below the shell. */
  async function statesOf(name: string): Promise<string> {
    const { stdout } = await world.host("ps -eo pid=,ppid=,state=,comm=");
    const rows = stdout.split("\n").map((line) => line.trim().split(/ +/));
    const below = new Set([String(terminal.pid)]);
    for (const parent of below) for (const [pid, ppid] of rows) if (ppid === parent) below.add(pid);
    return rows.flatMap(([pid, , state, command]) => (below.has(pid) && command === name ? [state] : [])).join("");
  }
  return { terminal, type, statesOf };
}

const STOPPED = /Stopped[^]*outer> /;

describe.each([
  ["bubblewrap", []],
  ["landlock", LANDLOCK],
])("on %s", (_, flags) => {
  test("Ctrl-Z stops the whole tree, and bg, fg, a resize and Ctrl-C work afterwards", async () => {
    const { terminal, type, statesOf } = await openShell(flags);
    await type("box sh cooked.sh\r", /up\r/);
    await expect.poll(() => statesOf("sleep")).toBe("S");
    await type(CTRL_Z, STOPPED);
    await expect.poll(() => statesOf("sleep")).toBe("T");
    terminal.resize(277, 33);
    await type("fg\r", /cooked\.sh/);
    await expect.poll(() => statesOf("sleep")).toBe("S");
    await type("one\r", /got one at 33 277/);

    await type(CTRL_Z, STOPPED);
    await expect.poll(() => statesOf("sleep")).toBe("T");
    await type("bg\r", /outer> /);
    await expect.poll(() => statesOf("sleep")).toBe("S");
    await type("fg\r", /cooked\.sh/);
    await type("two\n", /got two/);
    await type(CTRL_C, /outer> /);
    await type("echo status $?\r", /status 3/);
  });

  test("a raw-mode program stops itself, stays stopped after bg, and is ended by kill", async () => {
    const { type, statesOf } = await openShell(flags);
    await type("box sh raw.sh\r", /up\r/);
    await type(CTRL_Z, STOPPED);
    expect(await type("bg\r", /Stopped/)).not.toContain("resumed");
    await type("fg\r", /resumed/);
    await type("a", /key a/);
    await type(CTRL_Z, STOPPED);
    await type("kill %1\r", /Terminated/);
    expect(await statesOf("paddock-job")).toBe("");
  });
});

test("a stop that nobody asked for is undone, and an inner shell keeps its job control", async () => {
  const { type } = await openShell([]);
  // The terminal's answer to a question is no key.
  await type(`box sh -c 'echo up; read answer; kill -STOP $$; exec bash --rcfile inner.rc'\r`, /up\r/);
  expect(await type("\x1b[1;1R\n", /inner> /)).not.toContain("Stopped");
  await type("sh -c 'echo up; exec sleep 600'\r", /up\r/);
  await type(CTRL_Z, /Stopped[^]*inner> /);
  await type("suspend\r", STOPPED);
  await type("fg\r", /inner> /);
});

test("with no shell around it, Ctrl-Z does not leave the program stopped", async () => {
  const terminal = inTerminal(makeWorld({ files: { "raw.sh": RAW } }), ["sandbox", "--", "sh", "raw.sh"]);
  await terminal.shows("up");
  terminal.press(CTRL_Z);
  await terminal.shows("resumed");
  terminal.press("a");
  await expect.poll(terminal.text).toContain("key a");
});

test("the program starts as it would in a pipeline, whatever its NODE_OPTIONS", async () => {
  const world = makeWorld();
  const script =
    "echo $0; env | grep -e ^NODE_ -e ^PADDOCK_ -e ^UV_; grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd";
  const flags = [
    "-c",
    "sandbox.environment.set.NODE_OPTIONS=--require=/missing",
    "--",
    "sh",
    "-c",
    `(${script}) | cat`,
  ];
  const terminal = inTerminal(world, ["sandbox", ...flags]);
  const words = (text: string): string[] => text.trim().split(/\s+/).toSorted();
  const { stdout } = await world.sandbox(flags);
  expect(stdout).toContain("NODE_OPTIONS=--require=/missing");
  await expect.poll(() => words(terminal.text())).toEqual(words(stdout));
});

test.each([
  ["no-such-program", 127],
  ["./README.md", 126],
])("%s fails at a terminal as in a pipeline", async (program, status) => {
  const world = makeWorld();
  const terminal = inTerminal(world, ["sandbox", "--", program], { cols: 300 });
  const { stderr } = await world.sandbox(["--", program]);
  expect((await terminal.exited).exitCode).toBe(status);
  await eventually(() => terminal.text() === stderr.trimEnd());
});
