// Paddock's edits to a configuration file, as git itself reads them.
import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withValues } from "../../src/boundary/policy/git-config-edit.ts";
import { systemSshFiles } from "../../src/boundary/policy/system-ssh.ts";
import { DiskSnapshot } from "../../src/os/disk.ts";
import { makeWorld, put, SEEDED } from "../support/world.ts";

function readByGit(input) {
  const { status, stdout } = spawnSync("git", ["config", "-f", "-", "-lz"], { input, encoding: "utf8" });
  expect(status, input).toBe(0);
  const values = {};
  for (const entry of stdout.split("\0").slice(0, -1)) {
    const [key, ...lines] = entry.split("\n");
    (values[key] ??= []).push(lines.length > 0 ? lines.join("\n") : "true");
  }
  return values;
}

// prettier-ignore
const LINES = [
  "[core]", '[branch "a.b"]', '[remote "o\\"x"] url = same line', "[Branch.Old]", "\tremote = origin", "  merge=x ; why",
  "# a comment", "", "bare", 'url = "quoted # text"', "url = one \\\n two", "URL = again",
];
const KEYS = ["core.bare", "branch.a.b.remote", "branch.old.merge", 'remote.o"x.url', "user.name", "remote.\\].url"];

test("an edit sets what was asked, and keeps all else", () => {
  const value = fc.string({ unit: fc.constantFrom(...'a é#;"\\\n\t[]='.split("")), maxLength: 6 });
  const changes = fc.dictionary(fc.constantFrom(...KEYS), fc.array(value, { maxLength: 2 }), { minKeys: 1 });
  const file = fc.tuple(
    fc.array(fc.constantFrom(...LINES)),
    fc.constantFrom("\n", "\r\n"),
    fc.constantFrom("", "\ufeff"),
  );
  fc.assert(
    fc.property(file, changes, ([lines, end, mark], wanted) => {
      const text = mark + ["# top", "[core]", ...lines].join("\n").replaceAll("\n", end);
      const edited = withValues(text, new Map(Object.entries(wanted)));
      const expected = Object.entries({ ...readByGit(text), ...wanted }).filter(([, values]) => values.length > 0);
      expect(readByGit(edited)).toEqual(Object.fromEntries(expected));
      expect(edited.split("# a comment").length).toBe(text.split("# a comment").length);
    }),
    { ...SEEDED, numRuns: Number(process.env.RUNS ?? 80) },
  );
});

test("each file that the system's SSH settings include is shown as a copy", () => {
  const { outside } = makeWorld();
  const config = put(`${outside}/ssh_config`, "Include ssh_config.d/*.conf\nHost *\n  SendEnv LANG");
  put(`${outside}/ssh_config.d/a.conf`, `Match final all\n  include "${outside}/deeper" ssh_config\n`);
  for (const name of ["deeper", "ssh_config.d/README"]) put(`${outside}/${name}`, "");
  const files = systemSshFiles(new DiskSnapshot(), "connect %h", config);
  expect(files.map(({ path }) => path.slice(outside.length))).toEqual([
    "/ssh_config",
    "/ssh_config.d/a.conf",
    "/deeper",
  ]);
  expect(files[0].content).toMatch(/SendEnv LANG\nHost \*\n {2}ProxyCommand connect %h\n$/);
});
