import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectAgent, eventually } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, put } from "../support/world.ts";

async function worldWithDiff(lineCount) {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const content = Array.from({ length: lineCount }, (_, index) => `line ${index + 1}.${" filler".repeat(8)}\n`).join(
    "",
  );
  await agent.call("write_file", { path: "long.txt", content });
  await agent.client.close();
  return world;
}

test("paddock diff pages on a terminal, outlasts Ctrl-C, and leaves the terminal as it was", async () => {
  const world = await worldWithDiff(6000);
  const script = 'trap : INT; before=$(stty -g); "$@"; echo "status $?"; [ "$before" = "$(stty -g)" ] && echo sane';
  const terminal = inTerminal(world, ["diff"], { rows: 12, under: ["sh", "-c", script, "sh"] });
  await eventually(() => terminal.lastLine() === ":");
  expect(terminal.text()).toContain("+line 1.");
  expect(terminal.text()).not.toContain("+line 15.");
  terminal.press("\x03");
  await eventually(() => terminal.raw().includes("\x07"));
  terminal.press(" ");
  await terminal.shows("+line 15.");
  expect(terminal.text()).not.toContain("status");
  terminal.press("q");
  await terminal.exited;
  await terminal.shows("status 0\nsane");

  const piped = await world.run(["diff"], {
    under: ["bash", "-c", 'set -o pipefail; "$@" | grep -m1 "line 1\\."', "bash"],
    env: { PAGER: "echo paged" },
  });
  expect(piped).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\+line 1\./), stderr: "" });
});

test("the pager is the person's choice, and never a program that an agent could have written", async () => {
  const world = await worldWithDiff(3);
  const marker = join(world.outside, "ran");
  const planted = put(world.path("node_modules/.bin/less"), `#!/bin/sh\ntouch ${marker}\n`, 0o755);
  const own = join(world.home, "bin");
  mkdirSync(own);
  symlinkSync(planted, join(own, "linked"));
  async function shown(env) {
    const terminal = inTerminal(world, ["diff"], { cols: 200, env: { NO_COLOR: "1", ...env } });
    expect((await terminal.exited).exitCode).toBe(0);
    await terminal.shows("+line 3.");
    return terminal.text();
  }

  const plain = /^\+line 1\./m;
  const cases = [
    [{ PADDOCK_PAGER: 'sed "s|^|$LESS |"', PAGER: "false" }, "FRX +line 1."],
    [{ PADDOCK_PAGER: "", PAGER: "false" }, plain],
    [{ PAGER: "no-such-pager -R" }, plain],
    [{ PATH: `${world.path("node_modules/.bin")}:node_modules/.bin:${world.env.PATH}` }, plain],
    [{ PAGER: `cat | sh ${planted}` }, `an agent can change ${planted}`],
    [{ PAGER: "linked", PATH: `${own}:${world.env.PATH}` }, "an agent can change"],
  ];
  await Promise.all(cases.map(async ([env, wanted]) => expect(await shown(env)).toMatch(wanted)));
  expect(existsSync(marker)).toBe(false);
  await world.exec([join(own, "linked")]);
  expect(existsSync(marker)).toBe(true);
});
