import { expect, test } from "vitest";
import { applyEdits } from "../../src/confined/files/edit.ts";

const many = Array.from({ length: 30 }, (_, index) => `line ${index}`).join("\n");

test.each([
  ["indentation", "x\r\nif a:\r\n    b()\r\n", "if a:\n  b()", "2: if a:\n3:     b()"],
  ["tabs", "x\n\tb()\n", "    b()", "tabs:\n2: \tb()"],
  [
    "quotes in part of a line",
    "x\nconst greeting = say(“it’s”, 1);\n",
    `"it's"`,
    "2: const greeting = say(“it’s”, 1);",
  ],
  ["a dash and a no-break space", "x\na\u00a0– b… c\n", "a - b... c", "U+00A0, U+2013, U+2026:\n2: a\u00a0– b… c"],
  ["a place far into a line", `${"x".repeat(900)} “a” y`, '"a"', "x “a” y"],
  ["the end of a long text", `${many}\n‘end’\n`, `${many}\n'end'`, "31: ‘end’"],
  [
    "copied line numbers",
    "x\n  one\n",
    "2\t  one\n",
    "line numbers, spacing or punctuation from these lines:\n2:   one",
  ],
])("an edit that misses by %s is refused, and the hint shows the real text", (_, file, old_text, shown) => {
  expect(() => applyEdits(Buffer.from(file), [{ old_text, new_text: "new" }], "f")).toThrow(
    expect.objectContaining({ code: "no_match", hint: expect.stringContaining(shown) }),
  );
});
