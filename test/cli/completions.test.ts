// `PADDOCK_TEST_SHELLS="bash zsh fish" npm test -- completions` tries the other shells too.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { suggest } from "../../src/fronts/cli/completions/suggest.ts";
import { program } from "../../src/fronts/cli/program.ts";
import { findLocations } from "../../src/os/locations.ts";
import { startScreen } from "../support/agent.ts";
import { openShell } from "../support/shells.ts";
import { makeWorld, put } from "../support/world.ts";

async function wordsAfter(earlier, typed) {
  const { kind, choices } = await suggest(program, earlier, typed);
  return kind === "words" ? choices.map(({ word }) => word) : kind;
}

test("each command and each of its options is offered", async () => {
  async function check(command, path) {
    const flags = command.options.map(({ long, short }) => long ?? short);
    expect(await wordsAfter(path, "-")).toEqual([...flags, "--help"]);
    const inner = command.commands.filter((candidate) => candidate.name() !== "__complete");
    if (inner.length > 0) expect(await wordsAfter(path, "")).toEqual([...inner.map((one) => one.name()), "help"]);
    for (const one of inner) await check(one, [...path, one.name()]);
  }
  await check(program, []);
});

test.each([
  ["help un", ["undo"]],
  ["nonsense ", []],
  ["completions ", ["bash", "zsh", "fish"]],
  ["completions bash ", []],
  ["start ", []],
  ["run --id ", []],
  ["run --id config ", "programs"],
  ["run claude --", "files"],
  ["sandbox -c a=b -- ", "programs"],
  ["sandbox -- make ", "files"],
  ["serve --kubernetes ", "files"],
  ["serve --root=", "folders"],
  ["serve --port ", []],
  ["undo --only 3 -- ", "files"],
  ["diff shop ", []],
  ["doctor -c ", "keys"],
  ["doctor -c sandbox.profile=", []],
])("after `paddock %s` comes %j", async (line, wanted) => {
  const words = line.split(" ");
  expect(await wordsAfter(words.slice(0, -1), words.at(-1))).toEqual(wanted);
});

function putEnded(world, name, record) {
  const file = join(findLocations(world.env).state, "sessions", name, "session.json");
  put(file, JSON.stringify({ version: 1, started: new Date().toISOString(), ...record }));
}

const FROM_A_FILE = {
  bash: "paddock completions bash > ~/paddock; source ~/paddock",
  zsh: "mkdir ~/.zfunc; paddock completions zsh > ~/.zfunc/_paddock; fpath+=~/.zfunc; autoload -U compinit; compinit -u",
  fish: "mkdir -p ~/.config/fish/completions; paddock completions fish > ~/.config/fish/completions/paddock.fish",
};

describe.each((process.env.PADDOCK_TEST_SHELLS ?? "bash").split(" "))("in %s", (name) => {
  test("Tab completes commands, options, keys, files, folders, programs and sessions", async () => {
    const world = makeWorld({ files: { "my notes.txt": "", "library/a": "", "library.txt": "" } });
    put(join(world.outside, "bin/zebra-agent"), "", 0o755);
    putEnded(world, "a", { id: "shop-ended", cwd: world.project });
    await startScreen(world, ["shop-live"]);
    const shell = await openShell(world, name);
    for (const [typed, wanted] of [
      ["config res", "config resolve "],
      ["--det", "--detach "],
      ["--vers", "--version "],
      ["sandbox -c sandbox.prof", "sandbox -c sandbox.profile="],
      ["run -c a=b:c zebra-", "run -c a=b:c zebra-agent "],
      ["undo -- my", "undo -- my\\ notes.txt "],
      ["serve --root=lib", "serve --root=library/"],
      ["mcp --session=sh", "mcp --session=shop-live "],
      ["log shop-e", "log shop-ended "],
    ])
      expect(await shell.complete(`paddock ${typed}`)).toBe(`paddock ${wanted}`);
  }, 60_000);

  test("the script also works from a file", async () => {
    const world = makeWorld();
    const shell = await openShell(world, name, FROM_A_FILE[name]);
    expect(await shell.complete("paddock doc")).toBe("paddock doctor ");
  });

  test("what a record or a file's name holds stays text", async () => {
    const world = makeWorld({ files: { "odd$(touch ran)": "" } });
    const folder = join(world.outside, "$(touch ran)`touch ran`%F{red}:\\\x1b[2J\nforged");
    putEnded(world, "a", { id: "s-one", cwd: folder });
    putEnded(world, "b", { id: "s-two", cwd: world.project });
    putEnded(world, "c", { id: "s-$(touch ran)", cwd: world.project });
    const shell = await openShell(world, name);

    const listed = await shell.list("paddock log s-", "s-two");
    expect(listed).toContain("s-one");
    expect(listed).not.toContain("s-$");
    // Bash shows no descriptions.
    if (name !== "bash") expect(listed).toContain("$(touch ran)`touch ran`%F{red}:\\\\x1b[2J\\nforged");
    expect(await shell.complete("paddock log forg")).toBe("paddock log forg");
    expect(await shell.complete("paddock undo -- odd")).toBe(String.raw`paddock undo -- odd\$\(touch\ ran\) `);
    expect(existsSync(world.path("ran"))).toBe(false);
  }, 60_000);
});
