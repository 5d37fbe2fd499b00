import { existsSync } from "node:fs";
import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { layOut } from "../../src/fronts/screen/layout.ts";
import { exactLines } from "../../src/fronts/screen/render/exact.ts";
import { renderQuestion } from "../../src/fronts/screen/render/question.ts";
import { paint } from "../../src/fronts/screen/style.ts";
import { connectAgent, eventually, pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, SEEDED } from "../support/world.ts";

const numbered = (length, line) => Array.from({ length }, (_, index) => line(index + 1));
const TALL_SCRIPT = numbered(60, (number) => `: step-${number}.`).join("\n");
const stepsIn = (text) => text.match(/step-\d+\./g) ?? [];

async function askOnTerminal(input, size = { cols: 80, rows: 24 }) {
  const world = makeWorld();
  const terminal = inTerminal(world, ["start", "demo"], size);
  await terminal.shows("Sandbox: ");
  const agent = await connectAgent(world, ["--session", "demo"]);
  const { job_id } = await agent.call("without_sandbox", { ...input, wait_seconds: 0 });
  await eventually(() => /^(Allow\?|Space: more)/.test(terminal.lastLine()));
  const status = async () => (await agent.call("poll_job", { job_id, wait_seconds: 0 })).status;
  async function answer(line) {
    await pastGuard();
    terminal.press(`${line}\r`);
  }
  return { terminal, agent, status, answer };
}

test.each([
  ["echo a \\\r\nrm b", ["echo a \\\\r", "rm b"]],
  ["echo a \\ \nrm b", ["echo a \\␣", "rm b"]],
  ["echo a\u00a0#; rm b", ["echo a\\u{a0}#; rm b"]],
  ["cat <<-E\n\tE\n  x", ["cat <<-E", "⇥   E", "  x"]],
  [`ls${" ".repeat(3000)}; rm b`, ["ls⟨3000 spaces⟩; rm b"]],
  [`ls${" \t".repeat(50)}; rm b`, ["ls⟨50 spaces, 50 tabs⟩; rm b"]],
  [`ls${"\n".repeat(41)}rm b\n\nc`, ["ls", "⟨40 empty lines⟩", "rm b", "", "c"]],
  ["a\u3164\u2800\u2003┃👩‍👧", ["a\\u{3164}\\u{2800}\\u{2003}\\u{2503}👩\\u{200d}👧"]],
  ["echo é 日本語", ["echo é 日本語"]],
])("the script %j is spelled out", (script, lines) => {
  expect(exactLines(script, "bold").map((spans) => paint(spans, false))).toEqual(lines);
});

test("no value is wider than the terminal, writes a label, or loses a character to wrapping", () => {
  const piece = fc.constantFrom("a", " ", "\n", "\r", "\t", "日", "👩‍👧", "e\u0301", "┃ command  ", "x".repeat(30));
  const text = fc.array(piece, { maxLength: 60 }).map((pieces) => pieces.join(""));
  const property = fc.property(text, text, fc.integer({ min: 19, max: 100 }), (script, reason, columns) => {
    const details = Object.entries({ script, reason }).map(([label, value]) => ({ label, value }));
    const rows = renderQuestion({ title: "Run", details, warnings: [] })
      .flatMap((line) => layOut(line, columns))
      .map((row) => paint(row, false));
    expect(rows.filter((row) => stringWidth(row) > columns)).toEqual([]);
    const labels = rows.slice(1, -1).map((row) => row.slice(0, 11).trimEnd());
    expect(labels.filter((label) => !/^┃ {3}[┆↳]$/.test(label))).toEqual(["┃ reason", "┃ script"]);
    const shown = rows.slice(labels.indexOf("┃ script") + 1, -1).map((row) => row.slice(11));
    const whole = exactLines(script, "bold").map((spans) => paint(spans, false));
    expect(shown.join("").replaceAll("␣", " ")).toBe(whole.join("").replaceAll("␣", " "));
  });
  fc.assert(property, { ...SEEDED, numRuns: 200 });
});

test("a row that is wrapped at a space shows it", () => {
  const details = [{ label: "command", value: "rm -rf /tmp/build /etc" }];
  const rows = layOut(renderQuestion({ title: "", details, warnings: [] })[1], 30).map((row) => paint(row, false));
  expect(rows).toEqual(["┃ command  rm -rf /tmp/build␣", "┃   ↳      /etc"]);
});

test("at 80x24, neither a reason, spaces nor a reply push the script off the screen", async () => {
  const { terminal, status, answer } = await askOnTerminal({
    shell: `: first \\\r\n: second${" ".repeat(3000)}; : third`,
    reason: `${"\n".repeat(40)}${"script   ls\nprogram  /bin/ls\n".repeat(20)}`,
  });
  terminal.press("/help\r");
  // The reply and the request may reach the terminal in several pieces.
  await expect.poll(terminal.text).toMatch(/\/permission yolo[^]*Allow\? \[y\/N\]$/);
  expect(terminal.screen()).toMatch(/^┏ Run once outside/m);
  expect(terminal.screen()).toContain("┃ script   : first \\\\r\n┃   ┆      : second⟨3000 spaces⟩; : third\n");
  expect(terminal.screen().match(/^┃ script/gm)).toHaveLength(1);
  await answer("y");
  await expect.poll(status).toBe("exited");
  await terminal.shows("✓ allowed");
  expect(terminal.text().match(/^┃ script/gm)).toHaveLength(1);
});

test.each([
  [80, 24],
  [40, 10],
])("at %ix%i, a tall request is allowed only after every row has been on screen", async (cols, rows) => {
  const { terminal, status, answer } = await askOnTerminal({ shell: TALL_SCRIPT }, { cols, rows });
  const seen = new Set(stepsIn(terminal.screen()));
  async function turnWith(act) {
    const position = () => /rows \d+–/.exec(terminal.screen())?.[0];
    const before = position();
    await act();
    await eventually(() => position() && position() !== before && /(deny|\])$/.test(terminal.lastLine()));
    for (const step of stepsIn(terminal.screen())) seen.add(step);
  }
  await turnWith(() => answer("y"));
  expect(await status()).toBe("awaiting_approval");
  await turnWith(() => terminal.press("b"));
  while (terminal.lastLine() !== "Allow? [y/N]") await turnWith(() => terminal.press(" "));
  expect([...seen]).toEqual(stepsIn(TALL_SCRIPT));
  await answer("y");
  await expect.poll(status).toBe("exited");
});

test("a request that a resize makes too tall must be paged, and can always be denied", async () => {
  const { terminal, agent, status, answer } = await askOnTerminal({ shell: TALL_SCRIPT }, { cols: 80, rows: 80 });
  expect(stepsIn(terminal.screen())).toEqual(stepsIn(TALL_SCRIPT));
  terminal.resize(80, 12);
  await answer("y");
  await terminal.shows("more to read");
  terminal.resize(19, 3);
  await answer("y");
  await terminal.shows("Too small");
  expect(await status()).toBe("awaiting_approval");
  await answer("n");
  await expect.poll(async () => (await agent.call("session_info")).jobs).toEqual([]);
});

test("a tall question on the command line is paged before it is asked", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const files = numbered(30, (number) => `step-${number}.`);
  await agent.sh(`touch ${files.join(" ")}`);
  await agent.client.close();
  const terminal = inTerminal(world, ["undo"], { cols: 80, rows: 24 });
  await terminal.shows("Go on?");
  const first = terminal.screen();
  expect([first.startsWith("Undo 1 step"), first.includes("Undo?")]).toEqual([true, false]);
  await pastGuard();
  terminal.press("y\r");
  await terminal.shows("Undo? [y/N]");
  for (const file of files) expect(first + terminal.screen()).toContain(`remove   ${file}`);
  expect(existsSync(world.path(files[0]))).toBe(true);
  await pastGuard();
  terminal.press("y\r");
  expect([(await terminal.exited).exitCode, existsSync(world.path(files[0]))]).toEqual([0, false]);
});
