// The parsers that Paddock wrote, on mutated and random input. FUZZ_RUNS and FUZZ_SEED make a longer or another run.
import { PassThrough } from "node:stream";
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

const OPTIONS = { seed: Number(process.env.FUZZ_SEED ?? SEEDED.seed), numRuns: Number(process.env.FUZZ_RUNS ?? 2000) };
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
fuzz(
  "a patch applies or is refused by name, and loses no line that it does not remove",
  [fc.constantFrom("", PATCH[0] + PATCH[2], `${PATCH[6]}@@\n`), madeOf(...PATCH), fc.constantFrom("", PATCH[1])],
  (...parts) => {
    for (const { hunks } of named(() => parsePatch(parts.join(""))) ?? []) {
      const result = named(() => applyHunks("keep\r\na\nb\nalso", hunks, "f"));
      if (result !== undefined) expect(result).toMatch(/keep.*also/s);
    }
  },
);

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
  expect(visible(text)).not.toMatch(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/u),
);

fuzz(
  "frames come out the same however their bytes are cut",
  [fc.array(fc.string({ unit: "grapheme" })), fc.array(fc.nat(20))],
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

const frame = fc.oneof(
  fc.json(),
  fc
    .record({
      type: fc.constantFrom("call", "cancel", "answer"),
      id: fc.jsonValue({ maxDepth: 0 }),
      tool: fc.string(),
      input: fc.jsonValue(),
    })
    .map((value) => JSON.stringify(value)),
);
fuzz("a socket frame is either valid, or ends its connection", [frame], (text) => {
  const [stream, received] = [new PassThrough(), []];
  readMessages(stream, toolRequestSchema, (message) => received.push(message.type));
  stream.emit("data", Buffer.from(`${text}\n`));
  expect([received.length === 0, received.includes("answer")]).toEqual([stream.destroyed, false]);
});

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

fuzz(
  "a range lies within its file",
  [shortly("-", "0", "7", ",", "99999999999999999999"), fc.nat(10)],
  (text, size) => {
    const { start, end } = rangeOf(`bytes=${text}`, size) ?? { start: 0, end: -1 };
    expect(start >= 0 && end < size).toBe(true);
  },
);
