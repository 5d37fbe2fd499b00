// Where in the commands' definitions a half-typed line has got to.
import type { Command, Option } from "commander";

export interface Position {
  command: Command;
  /** The option whose value comes next. */
  option: Option | undefined;
  /** How many of the command's arguments have been given. */
  given: number;
  /** After `--`, or after a program's name, no word is an option of Paddock's. */
  optionsEnded: boolean;
}

export function optionWithValue(command: Command, flag: string): Option | undefined {
  return command.options.find(({ short, long, required }) => required && (flag === short || flag === long));
}

function advance(position: Position, word: string): Position {
  const { command, option, given, optionsEnded } = position;
  if (option) return { ...position, option: undefined };
  if (optionsEnded) return { ...position, given: given + 1 };
  if (word === "--") return { ...position, optionsEnded: true };
  if (word.startsWith("-")) return { ...position, option: optionWithValue(command, word) };
  if (word === "help" && command.commands.length > 0) return position;
  const inner = command.commands.find((candidate) => candidate.name() === word);
  if (inner && given === 0) return { ...position, command: inner };
  return { ...position, given: given + 1, optionsEnded: command.registeredArguments[given]?.name() === "program" };
}

export function positionAfter(program: Command, words: string[]): Position {
  return words.reduce(advance, { command: program, option: undefined, given: 0, optionsEnded: false });
}
