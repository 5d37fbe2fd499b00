import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mergeLayers } from "../../src/boundary/policy/config/layers.ts";
import { parseConfig } from "../../src/boundary/policy/config/parse.ts";
import { toSettings } from "../../src/boundary/policy/config/to-settings.ts";
import { DiskSnapshot } from "../../src/os/disk.ts";
import { makeWorld, put } from "../support/world.ts";

function settingsOf({ project, home }, filesystem, folder?) {
  const config = parseConfig(JSON.stringify({ sandbox: { filesystem } }), "c.yaml");
  const values = mergeLayers([{ source: "c.yaml", config, folder }]);
  return toSettings(values, "session", { cwd: project, home }, new DiskSnapshot());
}

test("a glob's base is the real path above its first wildcard", () => {
  const world = makeWorld();
  symlinkSync(world.outside, world.path("link"));
  const deny = [
    "*.pem",
    "**/.env",
    "./a//*/./b/",
    "link/k*",
    "~/*.key",
    "/*.key",
    "../outside/**",
    "app/[id]/*",
    "plain",
  ];
  const { denyGlobs, filesystem } = settingsOf(world, { deny });
  expect(denyGlobs).toEqual([
    { base: world.project, parts: ["*.pem"] },
    { base: world.project, parts: ["**", ".env"] },
    { base: world.path("a"), parts: ["*", "b"] },
    { base: world.outside, parts: ["k*"] },
    { base: world.home, parts: ["*.key"] },
    { base: "/", parts: ["*.key"] },
    { base: world.outside, parts: ["**"] },
    { base: world.path("app/[id]"), parts: ["*"] },
  ]);
  expect(filesystem.deny).toEqual([world.path("plain")]);
});

test("the name of the folder where paths start is never read as a pattern", () => {
  const world = makeWorld();
  const folder = join(world.outside, "a*b {c,d} $HOME");
  mkdirSync(folder);
  expect(settingsOf(world, { deny: [".env", "*.pem"], read_only: ["absent"] }, folder)).toMatchObject({
    filesystem: { deny: [join(folder, ".env")], read_only: [join(folder, "absent")] },
    denyGlobs: [{ base: folder, parts: ["*.pem"] }],
  });
});

test("a file named like a glob does not turn the glob into a plain name", () => {
  const world = makeWorld({ files: { "*.pem": "" } });
  expect(settingsOf(world, { deny: ["*.pem"] }).denyGlobs).toEqual([{ base: world.project, parts: ["*.pem"] }]);
});

test("a glob may start in an oddly named folder that exists", () => {
  const world = makeWorld({ files: { "{a,b}/key.pem": "" } });
  expect(settingsOf(world, { deny: ["{a,b}/*.pem"] }).denyGlobs).toEqual([
    { base: world.path("{a,b}"), parts: ["*.pem"] },
  ]);
});

test.each([
  "app/[id]",
  "app/[...slug]/[user-id].tsx",
  "routes/$id.tsx",
  "(shop)/@modal",
  "{{name}}",
  "a~",
  "50% b",
  "c++",
])("%s is a plain name, though it does not exist", (name) => {
  const world = makeWorld();
  expect(settingsOf(world, { deny: [name], read_only: [name] })).toMatchObject({
    filesystem: { deny: [world.path(name)], read_only: [world.path(name)] },
    denyGlobs: [],
  });
});

test.each([
  ["read_write", "build/*", "only `deny` and `mask` take"],
  ["read_only", "**/vendor", "only `deny` and `mask` take"],
  ["read_only", "$HOME/x", "variable"],
  ["read_write", "~user/x", "only ~/"],
  ["deny", "**.pem", "** inside a name"],
  ["deny", "keys**/a", "** inside a name"],
  ["deny", "*/../README.md", ".. after a wildcard"],
  ["deny", "*.{pem,key}", "alternatives"],
  ["deny", ".env.{local,test}", "alternatives"],
  ["deny", "{a,b}/*.pem", "alternatives"],
  ["deny", "key{1..3}", "alternatives"],
  ["deny", "*.@(pem|key)", "alternatives"],
  ["deny", "!public.pem", "negated"],
  ["deny", "!*.pub", "negated"],
  ["deny", "$HOME/x", "variable"],
  ["deny", "$HOME/*.pem", "variable"],
  ["deny", "${home}/x", "variable"],
  ["deny", "users/$USER/x", "variable"],
  ["deny", "%USERPROFILE%/x", "variable"],
  ["deny", "~user/x", "only ~/"],
  ["deny", "key?.pem", "only wildcards"],
  ["deny", "key[0-9].pem", "only wildcards"],
  ["deny", "*.[ch]", "only wildcards"],
  ["deny", "keys\\a.pem", "backslash"],
  ["deny", "file:///etc/key", "URL"],
  ["deny", ".env, .env.local", "several paths"],
  ["deny", ".env .env.local", "several paths"],
  ["deny", "keys ~/notes", "several paths"],
  ["deny", ".env\u00a0", "space"],
  ["deny", "“.env”", "quotation mark"],
])("%s: %s is an error, unless a path has that very name", (key, text, cause) => {
  const world = makeWorld();
  const read = () => settingsOf(world, { [key]: [text] });
  expect(read).toThrow(`c.yaml: the entry ${JSON.stringify(text)} of sandbox.filesystem.${key} `);
  expect(read).toThrow(cause);
  put(`${world.project}/${text}`, "");
  const { filesystem, denyGlobs } = read();
  expect([...filesystem[key], ...denyGlobs.map(({ base, parts }) => join(base, ...parts))]).toEqual([world.path(text)]);
});

test.each(["/.env", "/config/master.key", "/config/*.key"])("%s, written as in a .gitignore, is an error", (text) => {
  const world = makeWorld({ files: { ".env": "", "config/master.key": "", "etc/key": "" } });
  expect(() => settingsOf(world, { deny: [text] })).toThrow("top of the disk");
  expect(settingsOf(world, { deny: ["/etc/key", "/absent"] }).filesystem.deny).toEqual(["/etc/key", "/absent"]);
});
