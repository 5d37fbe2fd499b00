// Where a hunk lands and how it is indented. `|` stands for a line's end.
import { describe, expect, test } from "vitest";
import { fromBytes, toBytes } from "../../src/base/bytes.ts";
import { applyHunks } from "../../src/confined/files/patch/hunks.ts";
import { parsePatch } from "../../src/confined/files/patch/index.ts";

const unified = (body) => `--- a/f|+++ b/f|${body}|`;
const envelope = (body) => `*** Begin Patch|*** Update File: f|${body}|*** End Patch|`;
const EOF = "*** End of File";

function apply(file, patch, ending = "\n") {
  const sections = parsePatch(patch.replaceAll("|", "\n")).map(({ hunks }) => hunks);
  const { text, looseMatches } = applyHunks(toBytes(file.replaceAll("|", ending)), sections, "f");
  return { file: fromBytes(text).replaceAll(ending, "|"), note: looseMatches.join(" ") };
}

const TWICE = "a|x|b|c|d|e|f|x|g|";
const PYTHON = "def f():|    pass||def g():|    pass|";
const LOOP = "def f():|    for x in y:|        a()|    done()|";
const METHOD = "class A:|    def f(self):|        a()||        return 1|";
const CARGO = '[dependencies]|log = "1"||[dev-dependencies]|serde = "1"|';
const RETURNS = "def a():|    return 9||def b():|    return 1|";
const BRACES = "fn a() {|  if x {|    nine|  }|}|fn b() {|  one|}|";
const CLASSES = "class A:|  def run():|    pass|class B:|  def run():|    pass|";

describe.each([
  ["unified", unified],
  ["Begin Patch", envelope],
])("in the %s form", (_form, wrap) => {
  test.each([
    ["hunks out of order", TWICE, "@@ -5 +5 @@|-d|+D|@@ -2 +2 @@|-x|+X", "a|X|b|c|D|e|f|x|g|", ""],
    ["hunks out of order, with no numbers", TWICE, "@@|-d|+D|@@| a|-x|+X", "a|X|b|c|D|e|f|x|g|", ""],
    ["a wrong number for a unique text", TWICE, "@@ -2 +2 @@|-d|+D", "a|x|b|c|D|e|f|x|g|", "at line 5, not 2"],
    ["the copy that no other hunk takes", TWICE, "@@|-x|+2|@@| a|-x|+1", "a|1|b|c|d|e|f|2|g|", ""],
    ["hunks that share context", "a|b|c|d|", "@@| a|-b|+B| c|@@| b|-c|+C| d", "a|B|C|d|", ""],
    [
      "a heading and a wrong number",
      PYTHON,
      "@@ -3 +3 @@ def g():|-    pass|+    1",
      "def f():|    pass||def g():|    1|",
      "not 3",
    ],
    ["punctuation that is the whole file", "{|}|", "@@| {|+  a| }", "{|  a|}|", ""],
    [
      "a heading that is in the hunk",
      RETURNS,
      "@@ -1 +1 @@ def b():| def b():|-    return 1",
      RETURNS.slice(0, -13),
      "not 1",
    ],
    [
      "a method as the heading",
      METHOD,
      "@@ -1 +1 @@ def f(self):|-        a()",
      METHOD.replace("        a()|", ""),
      "not 1",
    ],
    ["insertions by number", "a|b|", "@@ -2,0 +4 @@|+2|@@ -0,0 +1 @@|+1", "1|a|b|2|", ""],
    ["an insertion above its twin", "a|b|", "@@ -1,0 +2 @@|+b", "a|b|b|", "lines that are the same"],
    ["blank context with no space", "a||b|a|b|", "@@| a||-b|+B", "a||B|a|b|", ""],
    ["exact text beside a loose copy", "x|  x|", "@@|-  x|+  y", "x|  y|", ""],
    ["trailing spaces", "a  |b|", "@@| a|-b|+B", "a  |B|", "ignoring whitespace"],
    [
      "ASCII for punctuation",
      "“a” – it’s\u00a0so…|b|",
      '@@| "a" - it\'s so...|-b|+B',
      "“a” – it’s\u00a0so…|B|",
      "punctuation",
    ],
    ["a letter whose last byte is A0", "à|Ã|", "@@|-à |+a", "a|Ã|", "ignoring whitespace"],
    [
      "too little indentation",
      LOOP,
      "@@| for x in y:|+    b()|+|     a()",
      LOOP.replace("y:|", "y:|        b()||"),
      "re-indented",
    ],
    ["too much indentation", "if a:|  b|", "@@|     if a:|-      b|+      c|+    d", "if a:|  c|d|", "re-indented"],
    ["a space after each sign", "a|b|", "@@|- b|+ c", "a|c|", "re-indented"],
    ["spaces for tabs", "\ta|", "@@|-    a|+    if b {|+        a", "\tif b {|\t\ta|", "re-indented"],
    ["tabs for spaces", "  a|    b|", "@@| \ta|-\t\tb|+\t\tc", "  a|    c|", "re-indented"],
    [
      "context with no sign",
      LOOP,
      "@@|    for x in y:|-        a()|+        b()",
      LOOP.replace("a()", "b()"),
      "whitespace",
    ],
  ])("%s", (_, before, body, after, note) => {
    for (const ending of ["\n", "\r\n"])
      expect(apply(before, wrap(body), ending)).toEqual({ file: after, note: note && expect.stringContaining(note) });
  });

  test.each([
    ["a wrong number near a repeated text", TWICE, "@@ -3 +3 @@|-x|+X", "lines 2, 8"],
    ["a number that fits, beside one that is wrong", TWICE, "@@ -1 +1 @@|-d|+D|@@ -8 +8 @@|-x|+X", "lines 2, 8"],
    ["a number against its heading", PYTHON, "@@ -2 +2 @@ def g():|-    pass|+    1", "lines 2, 5"],
    ["a repeated text after another hunk", TWICE, "@@|-d|+D|@@|-x|+X", "lines 2, 8"],
    ["a loose fit at the number, and an exact one elsewhere", "x|a|  x|", "@@ -3 +3 @@|-x|+y", "lines 1, 3"],
    [
      "an exact fit that may have lost its indentation like another",
      " x|  x|  b|",
      "@@|- x|+ y|@@|- b|+ c",
      "lines 1, 2",
    ],
    ["an exact fit at the margin, and an indented copy", "x|  x|", "@@|-x|+y", "lines 1, 2"],
    ["an insertion with nothing to place it", "a|c|", "@@|+b|@@|-c|+d", "no context"],
    ["an insertion past the end", "a|", "@@ -5,0 +6 @@|+b", "no context"],
    ["an insertion before or after its line", "a|b|", "@@ -2,0 +2 @@|+c", "no context"],
    ["an insertion beside a wrong number", TWICE, "@@ -1,0 +2 @@|+n|@@ -3 +4 @@|-d|+D", "no context"],
    ["an insertion against its heading", PYTHON, "@@ -2,0 +3 @@ def g():|+    1", "no context"],
    ["an added blank line with no sign", METHOD, "@@|+def g():|+    pass||+def h():|+    pass", "only blank"],
    ["blank context and a wrong number", METHOD, "@@ -5 +5,3 @@|+a||+b", "only blank"],
    ["punctuation as context", "a {|  b {|  }|c|", "@@| }|+d", "punctuation"],
    ["two changes of one line", "a|b|c|", "@@|-a|-b|+1|@@|-b|-c|+2", "both change"],
    ["two insertions at one point", "a|b|", "@@| a|+1|@@|+2| b", "both change"],
    ["uneven indentation", LOOP, "@@| for x in y:|-a()|+b()", "indentation"],
    ["new lines that may be indented already", LOOP, "@@|-a()|+        b()", "indentation"],
    ["an insertion that may be indented already", LOOP, "@@| for x in y:|     a()|+        b()", "indentation"],
    ["a new line left of the margin", "a|", "@@|-    a|+    b|+c", "indentation"],
    ["spaces after the file's tab", "\ta|", "@@|-a|+if b {|+    a", "indentation"],
    ["an insertion whose context may have no sign", LOOP, "@@|    for x in y:|+        b()", "indentation"],
  ])("refuses %s", (_, before, body, says) => {
    expect(() => apply(before, wrap(body))).toThrow(
      expect.objectContaining({ code: "ambiguous_match", message: expect.stringContaining(says) }),
    );
  });

  test.each([
    ["function, against number and heading", RETURNS, "@@ -2 +2 @@ def a():|-    return 1|+    return 2"],
    ["function", RETURNS, "@@ def a():|-    return 1|+    return 2"],
    ["function, with its closing brace", BRACES, "@@ fn a() {|-  one|+  two| }"],
    ["function than one of a single line", "def a(): pass|def b():|  x|", "@@ def a|-  x|+  y"],
    ["function than the decorated one", "@one|def a():|  w|@two|def b():|  x|", "@@ @one|-  x|+  y"],
    ["function than that of a statement", RETURNS, "@@ return 9|-    return 1|+    return 2"],
    ["class", "class A:|  def f():|    w|class B:|  x|", "@@ -3 +3 @@ def f():|-  x|+  y"],
    ["table", CARGO, '@@ [dependencies]|-serde = "1"|+serde = "2"'],
    ["table, against number and heading", CARGO, '@@ -2 +2 @@ [dependencies]|-serde = "1"|+serde = "2"'],
    ["chapter", "## A|w|## B|x|", "@@ ## A|-x|+y"],
    ["chapter, after indented text", "## A|    w|# B|x|", "@@ ## A|-x|+y"],
    ["underlined chapter", "A|---|w||B|---|x|", "@@ A|-x|+y"],
    ["YAML list", "a:|- w|b:|- x|", "@@ a:|-- x|+- y"],
    ["build stage", "FROM a|RUN w|FROM b|RUN x|", "@@ FROM a|-RUN x|+RUN y"],
  ])("refuses a text that is only in another %s", (_, before, body) => {
    expect(() => apply(before, wrap(body))).toThrow("is not under its @@ line");
  });

  test.each([
    ["a repeated text", TWICE, "@@ -2 +2 @@|-x|+X"],
    ["an insertion after its context", "a|b|", "@@ -2 +2,2 @@| b|+c"],
    ["an insertion before its context", "a|b|", "@@|+c| a"],
    ["lines that it wraps", "a|", "@@|-a|+if b:|+    a"],
    ["a text under a heading", PYTHON, "@@ -9 +9 @@ def f():|-    pass|+    1"],
    ["a unique text", "a|b|", "@@|-b|+c"],
  ])("a patch of %s applies only once", (_, before, body) => {
    const { file } = apply(before, wrap(body));
    expect(file).not.toBe(before);
    expect(() => apply(file, wrap(body))).toThrow(
      expect.toSatisfy(({ message, hint }) => `${message} ${hint}`.includes("applied already")),
    );
  });
});

test("a unified hunk whose only context is a blank line with no space", () => {
  expect(apply("a||b|", unified("@@ -2 +2,2 @@|+c|")).file).toBe("a|c||b|");
});

test("a second section for a file sees what the first has left", () => {
  expect(apply("a|", unified("@@|-a|+b") + unified("@@|-b|+c")).file).toBe("c|");
});

describe("anchors and the end of the file", () => {
  test.each([
    ["a block", PYTHON, "@@ def f():|-    pass|+    1", "def f():|    1||def g():|    pass|"],
    [
      "blocks out of order",
      PYTHON,
      "@@ def g|-    pass|+    2|@@ def f|-    pass|+    1",
      "def f():|    1||def g():|    2|",
    ],
    ["nested blocks", CLASSES, "@@ class A|@@ def run|-    pass|+    1", CLASSES.replace("pass", "1")],
    ["whole words", "def get_all():|  x|def get():|  x|", "@@ def get|-  x|+  y", "def get_all():|  x|def get():|  y|"],
    ["long parameters", "def f(|  a,|):|  x|def g():|  x|", "@@ def f(|-  x|+  y", "def f(|  a,|):|  y|def g():|  x|"],
    ["the first place after a plain line", "[a]|x|[b]|x|[c]|x|", "@@ [b]|-x|+y", "[a]|x|[b]|y|[c]|x|"],
    [
      "a hunk of context as an anchor",
      PYTHON,
      "@@| def g():|@@|-    pass|+    1",
      "def f():|    pass||def g():|    1|",
    ],
    ["a loose fit in the block", "def f():|  x|x|", "@@ def f():|-x|+y", "def f():|  y|x|"],
    ["a hunk that shows it left the block", "def f():|  a|b|c|", "@@ def f():|-c|+d", "def f():|  a|b|d|"],
    ["a part of a chapter", "## A|```|# c|```|### B|x|", "@@ ## A|-x|+y", "## A|```|# c|```|### B|y|"],
    ["a hunk that names the next table", "[a]|w||[b]|x|", "@@ [a]|| [b]|-x|+y", "[a]|w||[b]|y|"],
    ["a decorated function", "@one|def a():|  x|", "@@ @one|-  x|+  y", "@one|def a():|  y|"],
    ["a loose fit in the table", "[a]|x |[b]|x|", "@@ [a]|-x|+y", "[a]|y|[b]|x|"],
    ["the brace that closes the block", BRACES, "@@ fn a() {|+  z| }", BRACES.replace("}|}", "}|  z|}")],
    ["the brace that ends the file", BRACES, ` }|+z|${EOF}`, `${BRACES}z|`],
    ["an insertion below an anchor", "a|b|", "@@ a|+c", "a|c|b|"],
    ["the last copy", "x|x||", `-x|+y|${EOF}`, "x|y||"],
    ["an appended line", "a|", `+b|${EOF}`, "a|b|"],
    ["a unique text that is not at the end", "a|b|c|", ` a|-b|+B|${EOF}`, "a|B|c|"],
    [
      "many anchors",
      "a:| x|b:| x|c:| x|d:| x|e e:| x|",
      ["a", "b", "c", "d", "e e"].map((name) => `@@ ${name}|- x|+ y`).join("|"),
      "a:| y|b:| y|c:| y|d:| y|e e:| y|",
    ],
  ])("%s", (_, before, body, after) => {
    expect(apply(before, envelope(body)).file).toBe(after);
  });

  test.each([
    ["a repeated anchor", CLASSES, "@@ def run():|-    pass|+    1", "ambiguous_match"],
    [
      "a text that is twice in the block",
      CLASSES.replace("class B:|", ""),
      "@@ class A:|-    pass|+    1",
      "ambiguous_match",
    ],
    ["an insertion below a repeated anchor", CLASSES, "@@ def run():|+    1", "ambiguous_match"],
    ["a text that only the next block has", "def f():|  a|def g():|  b|", "@@ def f():|-  b|+  c", "no_match"],
    ["an anchor that is part of a name", "def get_all():|  x|", "@@ def get|-  x|+  y", "no_match"],
    ["a section that has the change", "[a]|y|[b]|x|", "@@ [a]|-x|+y", "no_match"],
    ["a plain line that has the change", "a|y|b|x|", "@@ a|-x|+y", "ambiguous_match"],
    ["a loose fit before an exact one", "a|x |b|x|", "@@ a|-x|+y", "ambiguous_match"],
    ["a text in the table after a key's", CARGO, '@@ log = "1"|-serde = "1"|+serde = "2"', "no_match"],
    ["a method of the next class", "class A:|  w|class B:|  def f():|    x|", "@@ class A|@@ def f|-    x", "no_match"],
    ["blank context in the anchor's block", METHOD, "@@ class A:|+a||+b", "ambiguous_match"],
    ["blank context at both ends of the block", "def f():||  a||", "@@ def f():| |+  b", "ambiguous_match"],
    ["blank context that is not at the end", METHOD, `+a||+b|${EOF}`, "ambiguous_match"],
    ["an end that has the change", "x|y|", `-x|+y|${EOF}`, "ambiguous_match"],
    ["a line that was appended already", "a|b|", `+b|${EOF}`, "ambiguous_match"],
    ["a last line that is gone", "x|a|", `-x|${EOF}`, "no_match"],
    ["a bare line that is not at the end", "x|a|", `-x|+y|${EOF}`, "no_match"],
  ])("refuses %s", (_, before, body, code) => {
    expect(() => apply(before, envelope(body))).toThrow(expect.objectContaining({ code }));
  });
});

test("a file's only hunk appends in the Begin Patch form, when nothing else places it", () => {
  expect(apply("a|", envelope("@@|+b")).file).toBe("a|b|");
  expect(() => apply("a|", unified("@@|+b"))).toThrow("no context");
});
