import { join } from "node:path";
import { anchorPath, type Origin } from "../../os/paths.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { COMMANDS, normalizeCommand } from "./input.ts";

export interface CompletionFacts extends Origin {
  jobs: string[];
}

function pathsStartingWith(typed: string, origin: Origin, withFiles: boolean): string[] {
  const disk = new DiskSnapshot();
  const prefix = typed.slice(0, typed.lastIndexOf("/") + 1);
  const folder = anchorPath(prefix || ".", origin);
  const start = typed.slice(prefix.length);
  return disk
    .list(folder)
    .filter((name) => name.startsWith(start) && (start !== "" || !name.startsWith(".")))
    .slice(0, 500)
    .flatMap((name) => {
      if (disk.entry(disk.realPath(join(folder, name))).kind === "directory") return [`${prefix}${name}/`];
      return withFiles ? [prefix + name] : [];
    });
}

/** The ways in which a line can go on, and the part of it that they replace. */
export function complete(typed: string, facts: CompletionFacts): [candidates: string[], replaced: string] {
  const line = normalizeCommand(typed);
  const command = COMMANDS.find(({ words, argument }) => argument && line.startsWith(`${words} `));
  if (command) {
    const argument = line.slice(command.words.length + 1);
    if (command.argument === "DIR") return [pathsStartingWith(argument, facts, false), argument];
    const word = argument.slice(argument.lastIndexOf(" ") + 1);
    if (command.argument?.includes("PATH")) return [pathsStartingWith(word, facts, true), word];
    return [command.argument === "JOB" ? facts.jobs.filter((id) => id.startsWith(argument)) : [], argument];
  }
  const wordStart = line.lastIndexOf(" ") + 1;
  const words = COMMANDS.filter((candidate) => line.startsWith("/") && candidate.words.startsWith(line)).map(
    (candidate) => `${candidate.words}${candidate.argument ? " " : ""}`.slice(wordStart).replace(/ .+/, " "),
  );
  return [[...new Set(words)], line.slice(wordStart)];
}
