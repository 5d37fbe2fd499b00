import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dangersOf } from "../../src/boundary/policy/dangers.ts";
import { secretLocations } from "../../src/boundary/policy/secrets.ts";
import { DiskSnapshot } from "../../src/os/disk.ts";
import { makeWorld, put } from "../support/world.ts";

function warningsIn({ home }, inherited = {}) {
  const surroundings = { home, secrets: secretLocations(home, inherited), searchPath: [], inherited };
  return (target, kind = "write") => dangersOf({ kind, target }, surroundings, new DiskSnapshot()).join();
}

test.each([
  ".emacs.d",
  ".emacs.d/elpa/x",
  ".config/Code/User",
  ".config",
  ".bashrc.d",
  ".vimrc",
  ".local/share/nvim",
  ".vscode-server/extensions",
  ".cargo/config.toml",
  ".gradle",
  ".local/lib/python3.12/site-packages",
])("writing ~/%s is as good as no sandbox", (name) => {
  const world = makeWorld();
  expect(warningsIn(world)(join(world.home, name))).toContain("as good as no sandbox");
});

test("so is writing where start-up files really live", () => {
  const world = makeWorld();
  const [linked, sourced, moved] = ["linked", "sourced", "moved"].map((name) => join(world.home, name));
  const warnings = () => [linked, sourced, join(moved, "fish")].map((path) => warningsIn(world, inherited)(path));
  const inherited = {};
  expect(warnings()).toEqual(["", "", ""]);

  mkdirSync(join(world.home, ".config/nvim"), { recursive: true });
  symlinkSync(put(join(linked, "init.lua"), ""), join(world.home, ".config/nvim/init.lua"));
  put(join(sourced, "aliases"), "");
  put(join(world.home, ".zshrc"), "source ~/sourced/aliases\n");
  inherited.XDG_CONFIG_HOME = moved;
  expect(warnings()).toEqual(Array(3).fill(expect.stringContaining("as good as no sandbox")));
});

test("a folder of repositories, a package cache and a program's settings each get a warning", () => {
  const world = makeWorld();
  const warnings = warningsIn(world);
  for (const name of ["a", "forge/owner/b"]) world.git("init", "-q", join(world.outside, name));
  world.git("init", "-q", "--bare", join(world.outside, "c.git"));
  expect(warnings(world.outside)).toContain("holds git repositories (a, c.git, forge/owner/b)");
  expect(warnings(join(world.home, ".npm"))).toContain("cached");
  expect(warnings(put(join(world.home, ".config/tool/settings"), ""))).toContain("takes its settings");
});

test("an ordinary folder gets none", () => {
  const world = makeWorld();
  put(join(world.outside, "data/a.csv"), "");
  const paths = [
    world.outside,
    ...["Documents", ".tool", ".config/new", ".cache/tool"].map((name) => join(world.home, name)),
  ];
  expect(paths.map((path) => warningsIn(world)(path))).toEqual(["", "", "", "", ""]);
});

test("an address warns of every port, or of what listens on one", () => {
  const warnings = warningsIn(makeWorld());
  expect(["10.0.0.5", "::1", "127.0.0.1:2375", "example.com:22"].map((host) => warnings(host, "host"))).toEqual([
    expect.stringContaining("Every port"),
    expect.stringContaining("Every port"),
    expect.stringContaining("as good as no sandbox"),
    "",
  ]);
});
