// Paddock reads git's files itself. Real git says what is in them.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseGitConfig } from "../../src/boundary/policy/git-config.ts";
import { submodulesIn } from "../../src/boundary/policy/git-index.ts";
import { makeWorld, names, SEEDED } from "../support/world.ts";

describe("parseGitConfig", () => {
  /** Each setting as a name and a value. Undefined when git refuses the file. */
  function byGit(input) {
    const options = { input, encoding: "utf8", cwd: "/", env: { PATH: process.env.PATH } };
    const { status, stdout } = spawnSync(
      "git",
      ["config", "--file", "-", "--no-includes", "--list", "--null"],
      options,
    );
    // A name alone means true.
    const keyAndValue = (entry) => /^([^\n]*)\n(.*)$/s.exec(entry)?.slice(1) ?? [entry, "true"];
    const entries = stdout.split("\0").slice(0, -1);
    return status === 0 ? entries.map(keyAndValue) : undefined;
  }

  const byPaddock = (text) =>
    parseGitConfig(text).map(({ section, subsection, key, value }) => [
      [section, subsection, key].filter((part) => part !== undefined).join("."),
      value,
    ]);

  test.each([
    ["a byte order mark", "\uFEFF[core]\n\thooksPath = hooks\n"],
    ["a byte order mark before a setting on the header's line", "\uFEFF[core] hooksPath = hooks\n"],
    ["CRLF", "[core]\r\n\thooksPath = ho\\\r\noks\r\n[include]\r\npath = x\r\n"],
    ["no last line break", "[Core]HooksPath=hooks"],
    ["two headers on a line", "[user][core] hooksPath = hooks\n"],
    ["quotes, comments and escapes", '[core]\nhooksPath = " a#b" c\\t\\"d\\\\ ; e\n# pager = x\n; editor = y\n'],
    ["a comment that ends in a backslash", "[core]\n# a \\\nhooksPath = hooks # b \\\npager = x\n"],
    ["a continued line that looks like a header", "[core]\npager = a\\\n[user]\nhooksPath = hooks\n"],
    ["subsections", '[includeIf "gitdir:~/A b]/"]\npath = x\n[Remote.Origin]\nurl = y\n[a ""]\nb\n'],
    ["escapes in a subsection", '[remote "a\\"b\\\\c\\d"]\nurl = x\n'],
    ["a subsection in both forms", '[a.B "C"]\nd = e\n'],
    ["a line separator in a subsection", '[includeIf "a\\\u2028b"]\npath = x\n'],
    ["a carriage return in a subsection", '[includeIf "a\\\rb"]\npath = x\n'],
    ["other alphabets", "[core]\nhooksPath = \u00a0häken\u3000\n"],
  ])("reads %s as git does", (_, text) => {
    expect(byGit(text).length).toBeGreaterThan(0);
    expect(byPaddock(text)).toEqual(byGit(text));
  });

  test("reads random files as git does", () => {
    const header = fc.constantFrom("[core]", "[CORE] ", '[a "B c"]', "[a.B]", '[a\t"]#"]', "", "", "", "# ", ";");
    const key = fc.constantFrom("path=", "hooksPath = ", "\tk-1\t=", "flag\nk =");
    // git's versions differ on a tab inside a value.
    const piece = fc.constantFrom(
      ..."a/ #;=[]é".split(""),
      '" "',
      '""',
      '"#"',
      "\\n",
      "\\\\",
      '\\"',
      "\\\n",
      "\\\r\n",
      "[x]",
    );
    const value = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(""));
    const line = fc.tuple(header, key, value, fc.constantFrom("\n", "\r\n", " \n\n")).map((parts) => parts.join(""));
    let compared = 0;
    fc.assert(
      fc.property(fc.array(line, { minLength: 1, maxLength: 5 }), (lines) => {
        const text = `[first]\n${lines.join("")}`;
        const expected = byGit(text);
        fc.pre(expected !== undefined);
        compared += expected.length;
        expect(byPaddock(text)).toEqual(expected);
      }),
      { ...SEEDED, numRuns: 200 },
    );
    expect(compared).toBeGreaterThan(200);
  });
});

describe.each([
  ["sha1", 20],
  ["sha256", 32],
])("submodulesIn, with %s", (format, hashBytes) => {
  // Names of every length up to the padding's, with shared beginnings, and one too long for an entry's length field.
  const long = `${"long/".repeat(900)}er`;
  const paths = "abcdefghi".split("").flatMap((letter, index) => [letter.repeat(index + 1), `lib/shared/${letter}`]);
  paths.push("with space/é\nü", `${long}/a`, `${long}/b`, "m", "zz");

  function repository() {
    const world = makeWorld();
    world.git("init", "-q", `--object-format=${format}`);
    const add = (mode, path) => ["--cacheinfo", `${mode},${"1".repeat(2 * hashBytes)},${path}`];
    const entries = paths.flatMap((path, index) => add(index % 3 === 1 ? "100644" : "160000", path));
    world.git("update-index", "--add", ...entries);
    const byGit = () =>
      Array.from(world.git("ls-files", "--stage", "-z").matchAll(/160000 \w+ \d\t([^\0]*)/g), ([, path]) => path);
    const read = (name) => readFileSync(world.path(".git", name));
    return { world, add, byGit, read };
  }

  test.each([2, 3, 4])("finds what git lists in an index of version %i", (version) => {
    const { world, byGit, read } = repository();
    // Such an entry has a second word of flags, which version 2 lacks.
    if (version > 2) world.git("update-index", "--skip-worktree", "a", "lib/shared/a");
    world.git("update-index", `--index-version=${version}`);
    expect([read("index").readUInt32BE(4), byGit().length]).toEqual([version, 15]);
    expect(submodulesIn(read("index"), hashBytes)).toEqual(byGit());
  });

  test.each([2, 4])("finds all that git lists in the two files of a split index of version %i", (version) => {
    const { world, add, byGit, read } = repository();
    world.git("config", "splitIndex.maxPercentChange", "100");
    world.git("update-index", `--index-version=${version}`);
    world.git("update-index", "--split-index");
    world.git("update-index", "--add", ...add("160000", "added/later"));
    const files = names(world.path(".git")).filter((name) => /^(shared)?index/.test(name));
    const found = files.map((name) => submodulesIn(read(name), hashBytes));
    expect(found[0]).toEqual(["added/later"]);
    expect(new Set(found.flat())).toEqual(new Set(byGit()));
  });

  test("takes a cut index for a shorter one, and does not guess at a newer one", () => {
    const { byGit, read } = repository();
    const [index, all] = [read("index"), byGit()];
    for (let length = 0; length < index.length; length += 37) {
      const found = submodulesIn(index.subarray(0, length), hashBytes);
      expect(found).toEqual(all.slice(0, found.length));
    }
    index.writeUInt32BE(5, 4);
    expect(submodulesIn(index, hashBytes)).toBeUndefined();
  });
});
