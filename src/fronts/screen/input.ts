import type { Instruction } from "../../protocol/messages.ts";
import { nearest } from "../../base/nearest.ts";

export type Input =
  | { type: "answer"; allow: boolean; reason?: string; remember?: boolean }
  | { type: "instruction"; instruction: Instruction }
  | { type: "help" | "quit" }
  | { type: "mistake"; text: string };

interface SlashCommand {
  words: string;
  /** In brackets when optional. */
  argument?: string;
  help: string;
  input(argument: string): Input;
}

const tell = (instruction: Instruction): Input => ({ type: "instruction", instruction });

const COUNT = /^[1-9]\d{0,5}$/;

/** A path with a space is quoted or escaped, as in a shell. After `--` every word is a path. */
function readHistoryWords(typed: string): { flags: string[]; only?: number; paths?: string[] } | undefined {
  const words: string[] = typed.match(/"[^"]*"(?!\S)|'[^']*'(?!\S)|(?:\\ |\S)+/g) ?? [];
  if (words.some((word) => /^["']/.test(word) && unquote(word) === word)) return undefined;
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const isOption = (word: string): boolean => /^[-#]|^\d+$/.test(word);
  const options = words.slice(0, end).filter(isOption);
  const paths = [...words.slice(0, end).filter((word) => !isOption(word)), ...words.slice(end + 1)].map(unquote);
  const [step, second] = options.filter((word) => word.startsWith("#"));
  if (second !== undefined || (step !== undefined && !COUNT.test(step.slice(1))) || paths.includes(""))
    return undefined;
  return {
    flags: options.filter((word) => word !== step),
    only: step === undefined ? undefined : Number(step.slice(1)),
    paths: paths.length > 0 ? paths : undefined,
  };
}

function diffInput(typed: string): Input {
  if (typed === "") return tell({ type: "diff" });
  const words = readHistoryWords(typed);
  if (!words?.flags.every((flag) => flag === "--stat"))
    return { type: "mistake", text: "Usage: /diff [--stat] [#N] [PATH…]" };
  return tell({ type: "diff_part", stat: words.flags.length > 0, only: words.only, paths: words.paths });
}

function undoInput(typed: string): Input {
  if (typed === "" || COUNT.test(typed)) return tell({ type: "undo", steps: Number(typed || 1) });
  const { flags = [], only, paths } = readHistoryWords(typed) ?? {};
  if (flags.length > 0 || (only === undefined && !paths))
    return { type: "mistake", text: "Usage: /undo [N], or /undo [#N] [PATH…]" };
  return tell({ type: "undo_part", only, paths });
}

// prettier-ignore
export const COMMANDS: SlashCommand[] = [
  { words: "/permission ask", help: "ask before each step outside the sandbox", input: () => tell({ type: "set_mode", mode: "ask" }) },
  { words: "/permission yolo", help: "allow every request until the session ends", input: () => tell({ type: "set_mode", mode: "yolo" }) },
  { words: "/permission allow", argument: "DIR", help: "make a folder writable", input: (name) => tell({ type: "grant", kind: "write", name }) },
  { words: "/permission revoke", argument: "DIR", help: "take back a path, a variable or a credential", input: (name) => tell({ type: "revoke", kinds: ["write", "read", "socket", "device"], name }) },
  { words: "/permission allow-host", argument: "HOST", help: "let the sandbox reach a host", input: (name) => tell({ type: "grant", kind: "host", name }) },
  { words: "/permission revoke-host", argument: "HOST", help: "take that back, and cut its connections", input: (name) => tell({ type: "revoke", kinds: ["host"], name }) },
  { words: "/permission allow-credential", argument: "NAME", help: "let the sandbox use a token", input: (name) => tell({ type: "grant", kind: "credential", name }) },
  { words: "/permission revoke-credential", argument: "NAME", help: "take that back, and cut its connections", input: (name) => tell({ type: "revoke", kinds: ["credential"], name }) },
  { words: "/permission allow-port", argument: "PORT", help: "reach a server of the sandbox from this machine", input: (name) => tell({ type: "grant", kind: "port", name }) },
  { words: "/permission allow-host-port", argument: "PORT", help: "let the sandbox reach a server of this machine", input: (name) => tell({ type: "grant", kind: "host_port", name }) },
  { words: "/permission revoke-port", argument: "PORT", help: "close a granted port", input: (name) => tell({ type: "revoke", kinds: ["port", "host_port"], name }) },
  { words: "/permission list", help: "writable folders and grants", input: () => tell({ type: "list_permissions" }) },
  { words: "/permission status", help: "mode, backend and its gaps", input: () => tell({ type: "status" }) },
  { words: "/steps", help: "the project's steps, by number", input: () => tell({ type: "list_steps" }) },
  { words: "/diff", argument: "[--stat] [#N] [PATH…]", help: "what this session changed; in short; in one step; in some files", input: diffInput },
  { words: "/undo", argument: "[N | #N] [PATH…]", help: "take back the last step; the last N; one step; some files", input: undoInput },
  { words: "/jobs", help: "what is running", input: () => tell({ type: "list_jobs" }) },
  { words: "/stop", argument: "JOB", help: "stop a job", input: (id) => tell({ type: "stop_job", job_id: /^\d+$/.test(id) ? `job-${id}` : id }) },
  { words: "/help", help: "this list", input: () => ({ type: "help" }) },
  { words: "/quit", help: "close this screen; the session's own screen takes the session with it", input: () => ({ type: "quit" }) },
  { words: "/end", help: "end the session, from any screen", input: () => tell({ type: "end" }) },
];

const usageOf = ({ words, argument }: SlashCommand): string => (argument ? `${words} ${argument}` : words);

export function helpLines(): string[] {
  const rows = [
    ["y, n, n REASON", "answer the request on show; Enter denies"],
    ["a", "allow a grant, and remember it for this project"],
    ...COMMANDS.map((command) => [usageOf(command), command.help]),
  ];
  return rows.map(([usage = "", help]) => `${usage.padEnd(29)} ${help}`);
}

export function normalizeCommand(line: string): string {
  return line.replace(/^\/permissions?\s+/, "/permission ");
}

// A folder that is dragged into a terminal arrives quoted, or with its spaces escaped.
function unquote(text: string): string {
  return /^(["'])(.*)\1$/.exec(text)?.[2] ?? text.replaceAll("\\ ", " ");
}

function parseCommand(typed: string): Input {
  const line = normalizeCommand(/^\/permissions?$/.test(typed) ? "/permission status" : typed);
  const command = COMMANDS.find(({ words }) => line === words || line.startsWith(`${words} `));
  if (!command) {
    return {
      type: "mistake",
      text: `There is no such command. The nearest is ${nearest(
        line,
        COMMANDS.map(({ words }) => words),
      )}; /help lists all.`,
    };
  }
  const rest = line.slice(command.words.length).trim();
  const argument = command.argument?.includes("PATH") ? rest : unquote(rest);
  const fits = argument === "" ? !command.argument || command.argument.startsWith("[") : command.argument !== undefined;
  return fits ? command.input(argument) : { type: "mistake", text: `Usage: ${usageOf(command)}` };
}

export function parseInput(typed: string): Input {
  const line = typed.trim();
  if (line.startsWith("/")) return parseCommand(line);
  if (/^y(es)?$/i.test(line)) return { type: "answer", allow: true };
  if (/^a(lways)?$/i.test(line)) return { type: "answer", allow: true, remember: true };
  const denial = /^(?:no?(?:[\s,:]+(.*))?)?$/is.exec(line);
  if (denial) return { type: "answer", allow: false, reason: denial[1] || undefined };
  return { type: "mistake", text: "Answer y, n or n REASON. /help lists the commands." };
}
