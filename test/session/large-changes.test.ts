import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diffTexts } from "../../src/explain/diffs/text.ts";
import { openSession } from "../support/agent.ts";
import { makeWorld, names, read, SEEDED } from "../support/world.ts";

const peakBytes = (pid) => 1024 * Number(/VmHWM:\s*(\d+)/.exec(read(`/proc/${pid}/status`))[1]);

test("the coarse diff of long texts is a patch from one to the other, with true counts", () => {
  const text = fc.array(fc.constantFrom("a", "b", "\n", "\n", "\r\n"), { maxLength: 12 }).map((all) => all.join(""));
  const long = "same\n".repeat(4000);
  const property = fc.property(text, text, fc.boolean(), (a, b, atEnd) => {
    const [before, after] = [a, b].map((part) => (atEnd ? long + part : part + long));
    fc.pre(before !== after);
    const { added, removed, lineCount, lines } = diffTexts(before, after, 0);
    const all = [...lines];
    const countOf = (sign) => all.filter((line) => line.startsWith(sign)).length;
    expect([countOf("+"), countOf("-"), all.length, countOf(" ")]).toEqual([added, removed, lineCount, 0]);
    expect(lineCount).toBeLessThan(30);
    const patch = `--- a\n+++ b\n${all.join("\n")}\n`;
    expect(applyPatch(before, patch, { autoConvertLineEndings: false })).toBe(after);
  });
  fc.assert(property, { ...SEEDED, numRuns: 300 });
});

test("large files are diffed without entering the session's memory", async () => {
  const lines = 5_500_000;
  const world = makeWorld({ files: { a: "a\n".repeat(lines), b: "b\n".repeat(lines), c: "c\n".repeat(lines) } });
  const { agent, screen } = await openSession(world);
  await agent.sh("echo > small");
  const before = peakBytes(screen.child.pid);

  expect((await agent.sh(`for f in a b c; do yes new | head -n 2000000 > $f; done`)).changed).toEqual(["a", "b", "c"]);
  const { files } = await screen.next("files_changed", (event) => event.files.length === 3);
  expect(files[2]).toMatchObject({ path: world.path("c"), added: 2_000_000, removed: lines });
  expect([files[2].diff[1], files[2].diff.at(-1)]).toEqual(["-c", "\\ 7499601 more lines"]);
  screen.type("/diff");
  const reply = await screen.next("reply");
  expect([reply.lines[2], reply.lines.at(-1)]).toEqual([
    `@@ -1,${lines} +1,2000000 @@`,
    expect.stringMatching(/^# Cut/),
  ]);
  expect(peakBytes(screen.child.pid) - before).toBeLessThan(33_000_000);
}, 120_000);

test("a step of many pages is one step, counted, shown and undone whole", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  const { changed, changed_omitted } = await agent.sh("mkdir é; cd é; seq 2500 | xargs touch");
  expect([changed[0], changed.length + changed_omitted]).toEqual(["é/1", 2500]);
  expect(await screen.next("files_changed")).toMatchObject({ files: { length: 12 }, more: 2488 });
  screen.type("/diff");
  const { lines } = await screen.next("reply");
  expect([lines.length, lines.every((line) => /^# é\/\d+: created$/.test(line))]).toEqual([2500, true]);
  screen.type("/undo");
  await screen.answer("y");
  expect([(await screen.next("undone")).paths, names(world.project)]).toEqual([2500, ["README.md"]]);
}, 120_000);
