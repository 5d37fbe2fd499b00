// The parsers that Paddock wrote, on mutated and random input. FUZZ_RUNS and FUZZ_SEED make a longer or another run.
import { PassThrough } from "node:stream";
import { createPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyEdit } from "../src/confined/files/edit.ts";
import { applyHunks } from "../src/confined/files/patch/hunks.ts";
import { parsePatch } from "../src/confined/files/patch/index.ts";
import { parseGreeting, parseRequest } from "../src/boundary/egress/socks.ts";
import { parseOverride } from "../src/boundary/policy/config/parse.ts";
import { matchesPattern, normalizeHost, normalizePattern, parseEndpoint } from "../src/boundary/policy/hosts.ts";
import { PaddockError } from "../src/base/errors.ts";
import { splitLines } from "../src/base/lines.ts";
import { toolRequestSchema } from "../src/protocol/messages.ts";
import { visible } from "../src/base/text.ts";
import { rangeOf } from "../src/fronts/remote/downloads.ts";
import { parseInput } from "../src/fronts/screen/input.ts";
import { readMessages } from "../src/base/channel.ts";
import { SEEDED } from "./support/world.ts";

const OPTIONS = { seed: Number(process.env.FUZZ_SEED ?? SEEDED.seed), numRuns: Number(process.env.FUZZ_RUNS ?? 500) };
const fuzz = (name, arbitraries, check, examples = []) =>
  test(
    name,
    () =>
      fc.assert(
        fc.property(...arbitraries, (...values) => {
          check(...values);
        }),
        { ...OPTIONS, examples },
      ),
    600_000,
  );
const madeOf = (...pieces) =>
  fc
    .array(
      fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: "binary", maxLength: 2 })),
      { maxLength: 24, size: "max" },
    )
    .map((parts) => parts.join(""));
const shortly = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 7 }).map((parts) => parts.join(""));

/** The result, or undefined after a named error. Any other error fails the test. */
function named(action) {
  try {
    return action();
  } catch (error) {
    expect(error).toBeInstanceOf(PaddockError);
    return undefined;
  }
}

const PATCH = [
  "*** Begin Patch\n",
  "*** End Patch\n",
  "*** Update File: f\n",
  "*** Add File: g\n",
  "*** Move to: h\n",
  "*** End of File\n",
  "--- a/f\n+++ b/f\n",
  "--- /dev/null\n",
  "diff --git a/f b/f\n",
  "@@\n",
  "@@ a\n",
  "@@ -2,0 +3 @@\n",
  "@@ -99999999999999999999 +1 @@\n",
  " a\n",
  "-b\n",
  "+new\n",
  "\\ No newline\n",
  "\n",
  "\r\n",
];
test("a damaged patch applies or is refused by name, and loses no line that it does not remove", () => {
  const outcomes = { applied: 0, refused: 0 };
  const starts = fc.constantFrom("", PATCH[0] + PATCH[2], `${PATCH[6]}@@\n`);
  const property = fc.property(starts, madeOf(...PATCH), fc.constantFrom("", PATCH[1]), (...parts) => {
    for (const { hunks } of named(() => parsePatch(parts.join(""))) ?? []) {
      const result = named(() => applyHunks("keep\r\na\nb\nalso", [hunks], "f").text);
      outcomes[result === undefined ? "refused" : "applied"]++;
      if (result !== undefined) expect(result).toMatch(/keep.*also/s);
    }
  });
  fc.assert(property, OPTIONS);
  expect(outcomes.applied).toBeGreaterThan(0);
  expect(outcomes.refused).toBeGreaterThan(0);
}, 600_000);

const fileText = fc
  .tuple(fc.array(fc.constantFrom("a", "b", "  b", "", "-- c", "@@"), { maxLength: 30, size: "max" }), fc.boolean())
  .map(([lines, endsWithNewline]) => ["first", ...lines, "last"].join("\n") + (endsWithNewline ? "\n" : ""));
fuzz("the diff of two files turns the one into the other", [fileText, fileText], (before, after) => {
  fc.pre(before !== after);
  const [{ hunks }] = parsePatch(createPatch("f", before, after));
  expect(applyHunks(before, [hunks], "f").text).toBe(after);
});

const TEXT = ["a", "b", "\n", "$&", "\\"];
fuzz(
  "an edit of a CRLF file is the edit of its LF twin",
  [shortly(...TEXT), shortly(...TEXT), shortly(...TEXT)],
  (source, old_text, new_text) => {
    fc.pre(old_text !== "" && source.includes(old_text));
    const edit = (text) => applyEdit(text, { old_text, new_text, replace_all: true }, "old_text", "f");
    const expected = `\n${source}`.split(old_text).join(new_text);
    expect([edit(`\n${source}`), edit(`\n${source}`.replaceAll("\n", "\r\n"))]).toEqual([
      expected,
      expected.replaceAll("\n", "\r\n"),
    ]);
  },
);

const socksBytes = fc
  .tuple(
    fc.constantFrom([], [5, 1, 0, 1], [5, 1, 0, 4], [5, 1, 0, 3, 3]),
    fc.uint8Array({ maxLength: 30, size: "max" }),
  )
  .map(([start, rest]) => Buffer.from([...start, ...rest]));
fuzz("SOCKS reads no further than it has, and gives only normal hosts", [socksBytes], (bytes) => {
  for (const message of [parseGreeting(bytes), parseRequest(bytes)])
    expect(message?.length ?? 0).toBeLessThanOrEqual(bytes.length);
  const host = parseRequest(bytes)?.endpoint?.host;
  expect(host && normalizeHost(host)).toBe(host);
});

fuzz(
  "SOCKS gives the host and the port that were asked for",
  [fc.domain(), fc.integer({ min: 1, max: 65_535 })],
  (host, port) => {
    fc.pre(normalizeHost(host) === host);
    const bytes = Buffer.from([5, 1, 0, 3, host.length, ...Buffer.from(host), port >> 8, port & 255]);
    expect(parseRequest(bytes)).toMatchObject({ length: bytes.length, endpoint: { host, port } });
  },
);

const HOST = [
  "a",
  "A",
  ".",
  "*",
  "*.",
  ":",
  "::",
  "1",
  "0x7f",
  "[",
  "]",
  "ß",
  "。",
  "xn--",
  "-",
  ":80",
  "ffff:",
  "％",
  "＊",
  "\u00ad",
  "１",
];
fuzz(
  "a normal host or rule stays as it is, and a host's own rule matches it",
  [shortly(...HOST)],
  (text) => {
    const [host, pattern] = [normalizeHost(text), named(() => normalizePattern(text))];
    expect(host && normalizeHost(host)).toBe(host);
    expect(pattern && normalizePattern(pattern)).toBe(pattern);
    if (host) expect(matchesPattern(normalizePattern(text), { host, port: 443 })).toBe(true);
    const endpoint = parseEndpoint(text);
    if (endpoint) expect(matchesPattern(normalizePattern(text), endpoint)).toBe(true);
  },
  [["ßxn--"]],
);

fuzz(
  "only a plain yes allows, whatever is typed",
  [shortly("y", "es", "n", "a", " ", "\t", "/permission", "/undo", "allow", "0", "'", "\x1b[A", "ſ")],
  (line) => {
    expect(parseInput(line).allow === true).toBe(["y", "yes", "a"].includes(line.trim()));
  },
);

fuzz("no text can act on a terminal", [fc.string({ unit: "binary" })], (text) =>
  expect(visible(`a${text}z`)).toMatch(/^a[^\p{Cc}\u202a-\u202e\u2066-\u2069]*z$/u),
);

fuzz(
  "frames come out the same however their bytes are cut",
  [fc.array(fc.string({ unit: "grapheme" }), { minLength: 1 }), fc.array(fc.nat(20))],
  (lines, cuts) => {
    const seen = [];
    const feed = splitLines(24, { line: (text) => seen.push(text), overflow: () => seen.push(undefined) });
    let rest = Buffer.from(lines.map((line) => `${line}\n`).join(""));
    for (const cut of [...cuts, Infinity]) {
      feed(rest.subarray(0, cut));
      rest = rest.subarray(cut);
    }
    expect(seen).toEqual(lines.map((line) => (Buffer.byteLength(line) > 24 ? undefined : line)));
  },
);

/** What a socket's reader passes on from these lines, and whether it ends the connection. */
function readFrames(...lines) {
  const [stream, received] = [new PassThrough(), []];
  readMessages(stream, toolRequestSchema, (message) => received.push(message));
  stream.emit("data", Buffer.from(lines.map((line) => `${line}\n`).join("")));
  return { received, ended: stream.destroyed };
}

const validFrame = fc.oneof(
  fc.record({ type: fc.constant("cancel"), id: fc.nat() }),
  fc.record({
    type: fc.constant("call"),
    id: fc.nat(),
    tool: fc.string(),
    input: fc.dictionary(fc.constantFrom("path", "shell"), fc.string({ unit: "binary" })),
  }),
);
const invalidLine = fc.oneof(
  fc.json(),
  validFrame.map((frame) => JSON.stringify({ ...frame, type: "answer" })),
  validFrame.map((frame) => JSON.stringify({ ...frame, id: String(frame.id) })),
  validFrame.map((frame) => JSON.stringify(frame).slice(0, -1)),
);
fuzz("valid socket frames arrive as they were sent", [fc.array(validFrame, { minLength: 1 })], (frames) => {
  expect(readFrames(...frames.map((frame) => JSON.stringify(frame)))).toEqual({ received: frames, ended: false });
});
fuzz(
  "an invalid socket frame ends its connection, and nothing after it arrives",
  [validFrame, invalidLine],
  (frame, line) => {
    const valid = JSON.stringify(frame);
    expect(readFrames(valid, line, valid)).toEqual({ received: [frame], ended: true });
  },
);

fuzz(
  "a -c option parses or is refused by name",
  [
    fc.constantFrom(
      "sandbox",
      "sandbox.network",
      "sandbox.filesystem.deny",
      "__proto__",
      "sandbox.environment.set",
      "constructor.name",
    ),
    madeOf("{", "}", "[", "]", "a", ": ", ",", "&x ", "*x", "!!binary ", "\n", "~", "<<", "? ", "proxy", "toString"),
  ],
  (key, value) => {
    expect(typeof (named(() => parseOverride(`${key}=${value}`)) ?? {})).toBe("object");
  },
);

const offset = fc.oneof(fc.nat(12), fc.constant(1e20));
fuzz("a range gives the bytes that it names, or none", [offset, offset, fc.nat(10)], (first, last, size) => {
  const bytes = Array.from({ length: size }, (_, index) => index);
  const rangeOver = (wanted) => (wanted.length > 0 ? { start: wanted[0], end: wanted.at(-1) } : null);
  expect(rangeOf(`bytes=${first}-${last}`, size)).toEqual(rangeOver(bytes.slice(first, last + 1)));
  expect(rangeOf(`bytes=${first}-`, size)).toEqual(rangeOver(bytes.slice(first)));
  expect(rangeOf(`bytes=-${last}`, size)).toEqual(rangeOver(bytes.filter((index) => size - index <= last)));
});

fuzz("a header that is not one range asks for the whole file", [shortly("-", "0", "7", ",", "x")], (text) => {
  fc.pre(!/^(\d+-\d*|-\d+)$/.test(text));
  expect(rangeOf(`bytes=${text}`, 10)).toBeUndefined();
});
