// Someone who follows a page of the manual: they take its code blocks in order, and paste them into real terminals.
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { PADDOCK, preloadFor, put, read } from "../support/world.ts";

export const PATIENCE = { timeout: 30_000 };

const HEADING = /^## (?<title>[^\n]*)/;
const FENCED = /^ *(?<fence>```+|~~~+)(?<language>[^\n]*)\n(?<text>.*?)\n *\k<fence>$/;
const INDENTED = /^(?: {4}|\t)(?<indented>[^\n]*)/;
const PARTS = new RegExp([HEADING, FENCED, INDENTED].map(({ source }) => source).join("|"), "gms");

/** The code blocks of a page, each with the heading above it. */
export function blocksOf(path) {
  const blocks = [];
  let heading = "";
  for (const { groups } of read(path).matchAll(PARTS)) {
    if (groups.title === undefined)
      blocks.push({ heading, language: groups.language, text: groups.text ?? groups.indented });
    else heading = groups.title;
  }
  return blocks;
}

function patternOfLine(line) {
  if (line === "…") return "(?:.*\n)*?";
  const pattern = line
    .replaceAll(/[$()*+.?[\\\]^{|}]/g, "\\$&")
    .replace(/^\d\d:\d\d /, "\\d\\d:\\d\\d ")
    .replace(/ \d+ ms$/, " [\\d.]+ m?s")
    .replaceAll("…", ".*");
  return `${pattern} *\n`;
}

/** Whole lines, one after the other. `…` is a part of a line, or by itself any lines. Times and durations may differ. */
export const patternOf = (output) => new RegExp(`^${output.split("\n").map(patternOfLine).join("")}`, "m");

const PROMPTS = ["you$", "agent>"];
const FAILED = "this command failed:";

/** Puts `paddock` on the PATH. Returns the start-up file of the reader's own shell, which tells of each failure. */
function prepareHome(world) {
  const bin = join(world.outside, "bin");
  const paddock = [process.execPath, ...preloadFor([]), PADDOCK].map((word) => `'${word}'`).join(" ");
  put(join(bin, "paddock"), `#!/bin/sh\nexec ${paddock} "$@"\n`, 0o755);
  world.env.PATH = `${bin}:${world.env.PATH}`;
  // This replaces the machine's settings, which may name another registry or other certificates.
  world.env.npm_config_globalconfig = put(join(world.outside, "npmrc"), "audit=false\nupdate-notifier=false\n");
  put(join(world.home, ".bashrc"), "PS1='you$ '\n");
  return put(join(world.outside, "bashrc"), `. ~/.bashrc; trap 'echo "${FAILED} $BASH_COMMAND"' ERR\n`);
}

/** `take` gives the page's next block. */
function openTerminal(world, startUpFile, take) {
  // inTerminal adds Paddock's command line, which this `sh` ignores.
  const under = ["sh", "-c", `exec bash --rcfile ${startUpFile}`];
  const terminal = inTerminal(world, [], { under, cols: 200, rows: 100 });
  // An interactive shell ignores SIGTERM.
  world.cleanups.push(() => terminal.hangUp());
  let start = 0;
  const lines = () => terminal.text().split("\n");
  const output = () => `${lines().slice(start).join("\n")}\n`;
  const isAtPrompt = () => lines().length > start && PROMPTS.includes(terminal.lastLine());
  const prompt = () => expect.poll(() => isAtPrompt() || output(), PATIENCE).toBe(true);

  async function paste() {
    await prompt();
    start = lines().length;
    terminal.press(`\x1b[200~${take("sh")}\x1b[201~\r`);
  }
  async function finish() {
    await prompt();
    expect(output()).not.toContain(FAILED);
  }
  return {
    /** What has appeared since the last paste. */
    output,
    /** Pastes the next block, which may go on running. */
    paste,
    /** Waits for the prompt. No command of the reader's own shell may have failed. */
    finish,
    run: () => paste().then(finish),
    /** Waits for the output in the next block. */
    shows: () => expect.poll(output, PATIENCE).toMatch(patternOf(take("text"))),
    async answer(line) {
      await pastGuard();
      terminal.press(`${line}\r`);
    },
    async interrupt() {
      terminal.press("\x03");
      await prompt();
    },
  };
}

/** `substitutions` are all that may differ from the page. `/home/you` is always the test's home folder. */
export function follow(world, blocks, substitutions = {}) {
  const left = [...blocks];
  const startUpFile = prepareHome(world);

  function take(language) {
    const block = left.shift();
    expect(block, "the page's next code block").toMatchObject({ language });
    let { text } = block;
    for (const [shown, used] of Object.entries({ ...substitutions, "/home/you": world.home }))
      text = text.replaceAll(shown, used);
    return text;
  }

  return {
    take,
    openTerminal: () => openTerminal(world, startUpFile, take),
    /** Saves the next block in the file that its first line names. */
    save() {
      const text = take("yaml");
      const [, path] = /^# (\S+)\n/.exec(text);
      put(resolve(world.project, path.replace(/^~/, world.home)), `${text}\n`);
    },
    /** Passes over the next block, which must be this very command. */
    skip: (command, reason) => expect(take("sh"), reason).toBe(command),
    expectEnd: () => expect(left, "code blocks that were neither run nor skipped with a reason").toEqual([]),
  };
}
