import { join } from "node:path";
import { expect, test } from "vitest";
import { inTerminal } from "../support/terminal.ts";
import { markedSleep, PADDOCK, put, read } from "../support/world.ts";
import { simulateMacos } from "./simulation/index.ts";

const makeMac = simulateMacos();
const [CTRL_C, CTRL_Z] = ["\x03", "\x1a"];

test("under paddock run a program serves on the shared loopback, and Ctrl-Z, fg and Ctrl-C work", async () => {
  const sleep = markedSleep();
  const script = `
    ${sleep.script} &
    trap 'exit 3' INT
    node -e 'const server = net.createServer().listen(0, "127.0.0.1", () => { console.log("serving"); server.close(); })'
    while read line; do echo "$line" >note; echo "got $line"; done`;
  const world = makeMac({ files: { "agent.sh": script } });
  const line = `node ${PADDOCK} run -c 'sandbox.accept_gaps=[shared_loopback]' -- bash agent.sh`;
  const rc = put(join(world.home, "rc"), `PS1='outer> '; agent() { ${line}; }`);
  const terminal = inTerminal(world, [], { under: ["sh", "-c", `exec bash --noprofile --rcfile ${rc} -i`], cols: 300 });
  world.cleanups.push(() => terminal.hangUp());
  async function type(keys: string, wanted: RegExp) {
    const start = terminal.raw().length;
    terminal.press(keys);
    await expect.poll(() => terminal.raw().slice(start), { timeout: 20_000 }).toMatch(wanted);
  }

  // With no init, the launcher itself takes the terminal, and bash as /bin/sh must not have taken it first.
  await type(`node ${PADDOCK} sandbox -- sh -c 'echo up$? >/dev/tty'\r`, /up0[^]*outer> /);
  await type("agent\r", /serving/);
  await type("one\r", /got one/);
  await type(CTRL_Z, /Stopped[^]*outer> /);
  await type("fg\r", /agent\.sh/);
  await type("two\r", /got two/);
  expect(sleep.running()).toBe(1);
  await type(CTRL_C, /note[^]*outer> /);
  await type("echo status $?\r", /status 3/);
  expect([sleep.running(), read(world.path("note"))]).toEqual([0, "two\n"]);
});
