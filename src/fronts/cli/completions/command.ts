// `paddock completions`, and the command that its scripts call.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { visible } from "../../../base/text.ts";
import { print } from "../print.ts";
import { suggest } from "./suggest.ts";

/** The build puts the scripts beside the program. */
export function printScript(shell: string): Promise<number> {
  return print([readFileSync(join(import.meta.dirname, `completions.${shell}`), "utf8")]);
}

/** Installed scripts read this: a line with the kind, and then a line for each word, with a tab before its description. */
export async function printSuggestion(program: Command, earlier: string[], typed: string): Promise<number> {
  const { kind, choices } = await suggest(program, earlier, typed);
  const lines = choices.map(({ word, description }) => (description ? `${word}\t${visible(description)}` : word));
  return print([kind, ...lines].map((line) => `${line}\n`));
}
