import { execFileSync } from "node:child_process";
import type { Command } from "commander";
import { expect, test } from "vitest";
import { program, withDefaultCommand } from "../../src/fronts/cli/program.ts";
import { makeWorld, read } from "../support/world.ts";

function commandsFrom(command, name) {
  const visible = command.createHelp().visibleCommands(command);
  const inner = command.commands.filter((candidate) => visible.includes(candidate));
  return [[name, command], ...inner.flatMap((below) => commandsFrom(below, `${name} ${below.name()}`))];
}

const COMMANDS = new Map<string, Command>(commandsFrom(program, "paddock"));
const NAMES = [...COMMANDS.keys()];

/** Parses with the real definitions, and runs nothing. Returns the command that would run, or what was printed. */
function parse(args) {
  let result = "";
  for (const [name, command] of COMMANDS) {
    command.configureOutput({ writeOut: (text) => (result += text) });
    if (command.commands.length === 0) command.action(() => void (result = name));
  }
  try {
    program.parse(withDefaultCommand(args), { from: "user" });
  } catch (error) {
    if (error.code !== "commander.helpDisplayed") throw error;
  }
  return result;
}

// One example is for fish, whose `source` reads a pipe.
const STAND_INS = String.raw`exec 3>&1; paddock() { for word; do printf '%s\0' "$word" >&3; done; }; source() { :; }`;

/** The arguments of each example in a command's help, as a real shell passes them. */
function examplesOf(world, name) {
  const help = parse([...name.split(" ").slice(1), "--help"]);
  return Array.from(help.matchAll(/^ {2}\$ (.*)$/gm), ([, line]) => {
    const script = `${STAND_INS}\n${line}`;
    const words = execFileSync("bash", ["-ec", script], { cwd: world.project, env: world.env, encoding: "utf8" });
    return words.split("\0").slice(0, -1);
  });
}

test.each(NAMES)("`%s --help` has examples of that command, and each parses", (name) => {
  const examples = examplesOf(makeWorld(), name);
  expect(examples).not.toEqual([]);
  for (const args of examples) expect(parse(args), args.join(" ")).toContain(name);
});

test("the settings in the examples are valid", async () => {
  const world = makeWorld();
  const words = NAMES.flatMap((name) => examplesOf(world, name).flat());
  const flags = words.flatMap((word, index) => (word === "-c" ? [word, words[index + 1]] : []));
  expect(flags).toContain("sandbox.profile=workspace");
  expect(await world.run(["config", "resolve", ...flags])).toMatchObject({ code: 0 });
});

test("the built program prints the examples", async () => {
  const { code, stdout } = await makeWorld().run(["config", "trust", "--help"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/\nExamples:\n {2}# .+\n {2}\$ paddock config trust\n$/);
});

test("docs/commands.md lists each command", () => {
  const listed = Array.from(read("docs/commands.md").matchAll(/^\| `(paddock[a-z ]*[a-z])/gm), ([, name]) => name);
  const runnable = NAMES.filter((name) => COMMANDS.get(name).commands.length === 0);
  expect(listed.toSorted()).toEqual(runnable.toSorted());
});
