import { expect, test } from "vitest";
import { colouredSpans } from "../../src/fronts/screen/coloured-text.ts";
import { JobOutput } from "../../src/fronts/screen/job-output.ts";
import { paint } from "../../src/fronts/screen/style.ts";
import { connectAgent } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld } from "../support/world.ts";

test.each([
  ["a\x1b[1mb\x1b[91mc\x1b[39;22md", "dim:a bold:b red:c dim:d"],
  ["\x1b[01;32m\x1b[Kok\x1b(B\x1b[m!", "green:ok dim:!"],
  ["\x1b[8ma\x1b[30;40mb\x1b[7;5;41mc", "dim:abc"],
  ["\x1b[38;5;31ma\x1b[48;2;1;32;33mb\x1b[38:5:31;36mc", "dim:ab cyan:c"],
  ["\x1b[31m\x1b[1A\r\x1b[\x1b[0m8m", String.raw`red:\x1b[1A\r\x1b[ dim:8m`],
  ["\x1b[31m❤\x1b[32m\ufe0f", "red:❤\ufe0f"],
  [`\x1b[31m${"a".repeat(19)}\x1b[32mbcd\x1b[0me`, `red:${"a".repeat(19)} green:…`],
])("%j is drawn in the screen's own tones", (line, drawn) => {
  const spans = colouredSpans(line, 20);
  expect(spans.map((span) => span.join(":")).join(" ")).toBe(drawn);
});

test("a code that is split between two events never shows", () => {
  const output = new JobOutput(20);
  const shown = ["a\x1b[3", "1mb\n\x1b[0m"].map((text) => {
    output.add({ stream: "stdout", text, skipped_bytes: 0 });
    return output.peek(5).map(({ spans }) => paint(spans, false));
  });
  expect(shown).toEqual([["a"], ["ab"]]);
});

test("a command's colours are drawn on a terminal, behind the gutter, and it cannot conceal its text", async () => {
  const world = makeWorld();
  const terminal = inTerminal(world, ["start", "work"]);
  await terminal.shows("session_id work");
  const agent = await connectAgent(world, ["--session", "work"]);
  await agent.sh(String.raw`printf '\033[32mpassed\033[0m \033[8msecret\n'`);
  await terminal.shows("│ passed secret");
  expect(terminal.raw()).toContain("\x1b[32mpassed\x1b[0m");
  expect(terminal.raw()).not.toContain("\x1b[8m");
});
