// Declares the commands. Each is loaded only when it runs, since start-up time counts.
import { createRequire } from "node:module";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { append, configFlagsOf, withConfigOptions } from "./config/flags.ts";
import { examplesOf } from "./examples.ts";
import { exit } from "./exit.ts";
import type { McpOptions } from "./mcp.ts";
import type { ServeFlags } from "./serve.ts";

type Json = { json?: boolean };
type Id = string | undefined;

function wholeNumber(lowest: number, highest: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= lowest && Number(text) <= highest) return Number(text);
    throw new InvalidArgumentError(`It must be a number from ${lowest} to ${highest}.`);
  };
}

export const program = new Command("paddock")
  .description("Lets an MCP agent work inside a sandbox, with approvals on a screen that it cannot reach.")
  .version(manifest.version)
  .addHelpText("afterAll", ({ command }) => examplesOf(command))
  .enablePositionalOptions()
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, "paddock:")) })
  .exitOverride();

withConfigOptions(program.command("start"))
  .description("open a session in this folder, and show its screen (the default)")
  .argument("[id]", "the session's id; random by default")
  .option("--detach", "show no screen, and let the session outlive this terminal")
  .option("--json", "print each event as a line of JSON")
  .action(async (id: Id, { json, detach }: Json & { detach?: boolean }, command: Command) => {
    const { start, startInBackground } = await import("./start.ts");
    exit(await (detach ? startInBackground : start)(id, { json, flags: configFlagsOf(command) }));
  });

withConfigOptions(program.command("run"))
  .description("open a session here, and run an agent or any program in it on this terminal")
  .usage("[--id ID] [options] [--] PROGRAM ARGS…")
  .argument("[program...]", "claude, codex, gemini and opencode have presets")
  .option("--id <id>", "the session's id; random by default")
  .passThroughOptions()
  .action(async (argv: string[], { id }: { id?: string }, command: Command) =>
    exit(await (await import("./run/command.ts")).run(argv, id, configFlagsOf(command))),
  );

withConfigOptions(program.command("mcp"))
  .description("serve MCP over stdio, for every live session of this user")
  .addOption(
    new Option("--here", "for the session that holds the client's folder, opened if there is none").conflicts([
      "session",
      "root",
    ]),
  )
  .addOption(new Option("--session <id>", "for this session only").conflicts("root"))
  .option("--root <dir>", "for a session of its own in this folder")
  .action(async (options: McpOptions, command: Command) =>
    exit(await (await import("./mcp.ts")).mcp(options, configFlagsOf(command))),
  );

program
  .command("attach")
  .description("show a screen for a live session")
  .argument("[id]", "needed when several sessions are live elsewhere")
  .option("--json", "print each event as a line of JSON")
  .option("--until-answered", "close when no request is left")
  .action(async (id: Id, options: Json & { untilAnswered?: boolean }) =>
    exit(await (await import("./attach.ts")).attach(id, options)),
  );

program
  .command("sessions")
  .description("list the live sessions, with their clients")
  .option("--all", "ended sessions too")
  .option("--json", "as JSON")
  .action(async (options: Json & { all?: boolean }) => exit(await (await import("./sessions.ts")).sessions(options)));

withConfigOptions(program.command("sandbox"))
  .description("run one program in the sandbox, with no session")
  .usage("[options] -- PROGRAM ARGS…")
  .argument("[program...]")
  .option("--host-port <port>", "reach one port of this machine's loopback", append)
  .passThroughOptions()
  .action(async (argv: string[], { hostPort }: { hostPort?: string[] }, command: Command) =>
    exit(await (await import("./sandbox.ts")).runSandboxed(argv, configFlagsOf(command), hostPort)),
  );

program
  .command("init")
  .description("look at this project, propose a configuration, and write it once you agree")
  .option("--yes", "do not ask")
  .action(async (options: { yes?: boolean }) => exit(await (await import("./init/command.ts")).init(options)));

const config = program.command("config").description("inspect and trust the configuration");
withConfigOptions(config.command("resolve"))
  .description("show the effective policy, with the source of each value")
  .option("--session", "a session's paths, not those of `paddock sandbox`")
  .option("--plan", "the mounts or the profile that would really be used")
  .option("--json", "as JSON")
  .action(async (options: Json & { session?: boolean; plan?: boolean }, command: Command) =>
    exit(await (await import("./config/commands.ts")).resolveConfig(configFlagsOf(command), options)),
  );
config
  .command("trust")
  .description("trust this project's .agents/paddock/config.yaml as it is now")
  .action(async () => exit((await import("./config/commands.ts")).trustConfig()));
config
  .command("schema")
  .description("print the JSON Schema, for editors")
  .action(async () => exit((await import("./config/commands.ts")).printSchema()));

withConfigOptions(program.command("doctor"))
  .description("try the sandbox for real, and name each problem with its fix")
  .option("--json", "as JSON")
  .action(async (options: Json, command: Command) =>
    exit(await (await import("./doctor.ts")).doctor(configFlagsOf(command), options)),
  );

const PAST_ID = "by default, the newest session of this folder";
program
  .command("log")
  .description("replay a session's audit log")
  .argument("[id]", PAST_ID)
  .option("--json", "as JSON Lines")
  .action(async (id: Id, options: Json) => exit(await (await import("./log.ts")).log(id, options)));

program
  .command("steps")
  .description("list the steps in this project's history")
  .argument("[id]", "only this session's")
  .option("--json", "as JSON Lines")
  .action(async (id: Id, options: Json) => exit(await (await import("./history.ts")).steps(id, options)));

/** `[ID] [-- PATH…]`. The parser drops the `--`, so it is looked for among the arguments themselves. */
function idAndPaths(command: Command): { id: Id; paths: string[] | undefined } {
  const paths = process.argv.includes("--") ? process.argv.slice(process.argv.indexOf("--") + 1) : [];
  const [id, extra] = command.args.slice(0, command.args.length - paths.length);
  if (extra !== undefined) command.error("error: too many arguments. Paths go after --.");
  if (paths.includes("") || (process.argv.includes("--") && paths.length === 0))
    command.error("error: a path is missing after --.");
  return { id, paths: paths.length > 0 ? paths : undefined };
}

const stepNumber = (text: string): number => wholeNumber(1, 999_999_999)(text.replace(/^#/, ""));

program
  .command("diff")
  .description("show what changed in a session")
  .usage("[options] [ID] [-- PATH…]")
  .argument("[id]", "by default, the last session that changed this folder")
  .argument("[path...]", "after --: only these files or folders")
  .option("--stat", "one line for each file")
  .option("--only <n>", "step n alone", stepNumber)
  .action(async (_id: Id, _paths: string[], options: { stat?: boolean; only?: number }, command: Command) => {
    const { id, paths } = idAndPaths(command);
    exit(await (await import("./history.ts")).diff(id, { ...options, paths }));
  });

withConfigOptions(program.command("undo"))
  .description("take back the last step of this project or of a session, or the newest change to some paths")
  .usage("[options] [ID] [-- PATH…]")
  .argument("[id]", "only this session's steps")
  .argument("[path...]", "after --: the newest change to these files or folders")
  .option("--steps <n>", "the last n steps", wholeNumber(1, 999_999), 1)
  .addOption(new Option("--only <n>", "step n alone").argParser(stepNumber).conflicts("steps"))
  .option("--yes", "do not ask")
  .action(
    async (_id: Id, _paths: string[], options: { yes?: boolean; steps: number; only?: number }, command: Command) => {
      const { id, paths } = idAndPaths(command);
      if (paths && options.steps > 1) command.error("error: --steps cannot be used with paths. --only can.");
      exit(await (await import("./history.ts")).undo(id, { ...options, paths }, configFlagsOf(command)));
    },
  );

withConfigOptions(program.command("serve"))
  .description("serve MCP over HTTP, with OAuth and a web console")
  .option("--root <dir>", "host a default session in this folder")
  .option("--session <id>", "also offer this live session", append)
  .option("--kubernetes <file>", "make sessions on demand, each from the pod template in this file")
  .option("--host <host>", "the address to listen on", "127.0.0.1")
  .option("--port <n>", "the port to listen on; 0 picks one", wholeNumber(0, 65_535), 8765)
  .action(async (options: ServeFlags, command: Command) => {
    const built = createRequire(import.meta.filename)("./serve.js") as typeof import("./serve-main.ts");
    await built.serveAndExit(options, configFlagsOf(command));
  });

program
  .command("invite")
  .description("make a one-time URL with which another machine joins this user's `paddock serve`")
  .option("--port <n>", "the port of that server, where several run", wholeNumber(1, 65_535))
  .action(async (options: { port?: number }) => exit((await import("./invite.ts")).invite(options)));

withConfigOptions(program.command("join"))
  .description("open a session in this folder, and offer it to a `paddock serve` elsewhere")
  .argument("<url>", "the one-time URL from its console, or from `paddock invite`")
  .option("--allow-hub-approvals", "let the hub's console answer this session's requests")
  .option("--json", "print each event as a line of JSON")
  .addOption(
    new Option("--pod", "as a pod of `paddock serve --kubernetes`, which passes this itself").conflicts("json"),
  )
  .action(async (url: string, options: Json & { allowHubApprovals?: boolean; pod?: boolean }, command: Command) => {
    const flags = configFlagsOf(command);
    if (options.pod)
      exit(await (await import("./join-pod.ts")).joinAsPod(url, options.allowHubApprovals ?? false, flags));
    else exit(await (await import("./join.ts")).join(url, { ...options, flags }));
  });

program
  .command("completions")
  .description("print the script with which a shell completes commands, options and session ids")
  .addArgument(new Argument("<shell>", "the shell that will load it").choices(["bash", "zsh", "fish"]))
  .action(async (shell: string) => exit(await (await import("./completions/command.ts")).printScript(shell)));

program
  .command("__complete", { hidden: true })
  .argument("<words...>", "the words after `paddock`, up to the cursor")
  .action(async (words: string[]) => {
    const { printSuggestion } = await import("./completions/command.ts");
    // An option in the first place is one of `start`, unless it is on its way to --version.
    const mayBeVersion = words.length === 1 && words[0]?.startsWith("--v");
    const earlier = mayBeVersion ? [] : withDefaultCommand(words).slice(0, -1);
    exit(await printSuggestion(program, earlier, words.at(-1) ?? ""));
  });

/** `start` is the default only where no word is given, so that a mistyped command opens no session under its name. */
export function withDefaultCommand(args: string[]): string[] {
  const [first = "-"] = args;
  const impliesStart = first.startsWith("-") && !["-h", "--help", "-V", "--version"].includes(first);
  return impliesStart ? ["start", ...args] : args;
}
