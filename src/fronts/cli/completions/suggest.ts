// What may come next on a command line. It is read from the commands' definitions at each Tab, so a script that a
// person installed long ago offers the commands of the Paddock that is installed today.
import type { Command, Option } from "commander";
import { knownKeys } from "../../../boundary/policy/config/schema.ts";
import { isSessionId } from "../../../protocol/session-id.ts";
import { sessionRows } from "../sessions.ts";
import { optionWithValue, positionAfter, type Position } from "./position.ts";

interface Choice {
  word: string;
  description: string;
}

/** The shell finds files, folders and programs itself, since it knows how to quote them. A key takes no space after it. */
interface Suggestion {
  kind: "words" | "keys" | "files" | "folders" | "programs";
  choices: Choice[];
}

const NOTHING: Suggestion = { kind: "words", choices: [] };

/** The commands whose id names a session that exists. */
const SESSIONS: Record<string, "live" | "all"> = {
  attach: "live",
  mcp: "live",
  serve: "live",
  log: "all",
  steps: "all",
  diff: "all",
  undo: "all",
};

const matching = (typed: string, choices: Choice[], kind: Suggestion["kind"] = "words"): Suggestion => ({
  kind,
  choices: choices.filter(({ word }) => word.startsWith(typed)),
});

const undescribed = (words: string[]): Choice[] => words.map((word) => ({ word, description: "" }));

function commandChoices(command: Command): Choice[] {
  const visible = command.createHelp().visibleCommands(command);
  return visible.map((inner) => ({ word: inner.name(), description: inner.description() }));
}

function optionChoices(command: Command): Choice[] {
  const visible = command.createHelp().visibleOptions(command);
  return visible.map(({ long, short = "", description }) => ({ word: long ?? short, description }));
}

function keysUnder(path: string[]): string[] {
  const keys = knownKeys(path);
  return keys.length === 0 ? [`${path.join(".")}=`] : keys.flatMap((key) => keysUnder([...path, key]));
}

/** Bash puts a word on the line unquoted, so an id from a record is offered only if it is a plain one. */
async function sessionChoices(command: Command): Promise<Choice[]> {
  const wanted = SESSIONS[command.name()];
  const rows = wanted ? await sessionRows(wanted === "all") : [];
  return rows.filter(({ id }) => isSessionId(id)).map(({ id, cwd }) => ({ word: id, description: cwd }));
}

/** `name` is what the help calls the value, as in `--root <dir>`. */
async function suggestValue(command: Command, name: string | undefined, typed: string): Promise<Suggestion> {
  switch (name) {
    case "id":
      return matching(typed, await sessionChoices(command));
    case "key=value":
      return typed.includes("=") ? NOTHING : matching(typed, undescribed(keysUnder([])), "keys");
    case "dir":
      return { kind: "folders", choices: [] };
    case "file":
      return { kind: "files", choices: [] };
    default:
      return NOTHING;
  }
}

const valueName = (option: Option | undefined): string | undefined => /<(.*)>/.exec(option?.flags ?? "")?.[1];

async function suggestOption(command: Command, typed: string): Promise<Suggestion> {
  const [, flag, value = ""] = /^(--[^=]+)=(.*)/s.exec(typed) ?? [];
  if (flag) return suggestValue(command, valueName(optionWithValue(command, flag)), value);
  return matching(typed, optionChoices(command));
}

async function suggestArgument({ command, given, optionsEnded }: Position, typed: string): Promise<Suggestion> {
  if (command.commands.length > 0) return given === 0 ? matching(typed, commandChoices(command)) : NOTHING;
  const names = command.registeredArguments.map((argument) => argument.name());
  if (names.includes("program")) return { kind: given === 0 ? "programs" : "files", choices: [] };
  if (names.includes("path") && optionsEnded) return { kind: "files", choices: [] };
  const choices = command.registeredArguments[given]?.argChoices;
  return choices ? matching(typed, undescribed(choices)) : suggestValue(command, names[given], typed);
}

/** `earlier` has the whole words after `paddock`, and `typed` is the start of the next. */
export async function suggest(program: Command, earlier: string[], typed: string): Promise<Suggestion> {
  const position = positionAfter(program, earlier);
  if (position.option) return suggestValue(position.command, valueName(position.option), typed);
  if (typed.startsWith("-") && !position.optionsEnded) return suggestOption(position.command, typed);
  return suggestArgument(position, typed);
}
