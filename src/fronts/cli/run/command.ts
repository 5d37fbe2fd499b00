// `paddock run`: a session whose one job in the foreground has the person's terminal. No request is ever shown there,
// where the program could draw a false one.
import { basename } from "node:path";
import { PaddockError } from "../../../base/errors.ts";
import { MIB } from "../../../base/limits.ts";
import { randomToken } from "../../../base/secrets.ts";
import { commandLine, visible } from "../../../base/text.ts";
import type { ConfigFlags } from "../../../boundary/authority/load-config.ts";
import { serveTools } from "../../../boundary/authority/sockets/tool-socket.ts";
import { AGENTS } from "../../../boundary/policy/agents/presets.ts";
import { ProgramError } from "../../../os/find-program.ts";
import type { CallTool } from "../../../protocol/messages.ts";
import { errorResult } from "../../../protocol/results.ts";
import { INSIDE_TOOLS, isInsideTool, RUN_VARIABLE } from "../../../protocol/run.ts";
import type { Foreground } from "../../../session/foreground.ts";
import { printFailure, printNote } from "../exit.ts";
import { endAs, type Ending, runInForeground, tellOfEnd } from "../foreground.ts";
import { type OpenSession, openSession } from "../open-session.ts";
import { outliveTerminal } from "../outlive-terminal.ts";
import { sessionOptions } from "../session-options.ts";
import type { Agent } from "./agent.ts";
import { showRequestsInPopups } from "./popup.ts";
import { type Outcome, Summary } from "./summary.ts";

/** Lets programs inside ask for access. Returns the variable that tells them where. */
async function offerTools(foreground: Foreground, { session, callTool }: OpenSession): Promise<Record<string, string>> {
  const secret = randomToken();
  const refusal = new PaddockError(
    "invalid_argument",
    "That tool is not offered here.",
    `These are: ${INSIDE_TOOLS.join(", ")}.`,
  );
  const callInside: CallTool = async (tool, input, call) =>
    isInsideTool(tool) ? callTool(tool, input, { ...call, isInside: true }) : errorResult(refusal);
  const port = await foreground.listen((client) => serveTools(client, secret, callInside, MIB));
  return { [RUN_VARIABLE]: foreground.share("run.json", JSON.stringify({ id: session.id, port, secret })) };
}

async function runProgram(
  opened: OpenSession,
  argv: string[],
  agent: Agent | undefined,
  summary: Summary,
): Promise<{ ending: Ending } & Outcome> {
  const { session } = opened;
  const foreground = await session.openForeground();
  const [env] = await Promise.all([offerTools(foreground, opened), agent?.start(foreground)]);
  const tmux = process.env.TMUX ? foreground.findLauncher("tmux") : undefined;
  if (tmux !== undefined) showRequestsInPopups(session, tmux);

  const [name = "", ...args] = argv;
  const { result, note, changes } = await foreground.run(argv, (site) => {
    summary.takeWarnings().forEach(printNote);
    printNote(`session ${session.id}. To watch and approve: ${commandLine(["paddock", "attach", session.id])}`);
    return runInForeground({
      ...site,
      argv: [name, ...(agent?.args ?? []), ...args],
      spawn: (program) => site.spawn({ ...program, env: { ...env, ...program.env } }),
    });
  });
  if (note !== undefined) tellOfEnd(note);
  const { ending, code, tail } = result;
  const outcome = { script: argv.join(" "), cwd: session.cwd, stdout: "", stderr: tail, failed: true, exitCode: code };
  return {
    ending,
    changes,
    denied: code === 0 || session.closing.aborted ? [] : session.tools.explain(outcome).denied,
  };
}

export async function run(argv: string[], id: string | undefined, flags: ConfigFlags): Promise<number> {
  if (argv.length === 0) {
    const usage = `Usage: paddock run [options] [--] PROGRAM ARGS…. These have presets: ${[...AGENTS.keys()].join(", ")}.`;
    throw new PaddockError("invalid_argument", "No program was given.", usage);
  }
  outliveTerminal();
  const options = await sessionOptions(id, { flags });
  const name = basename(argv[0] ?? "");
  const preset = AGENTS.get(name);
  const agent = preset && new (await import("./agent.ts")).Agent(name, preset, options);
  const opened = await openSession({ ...(agent?.options ?? options), hasForeground: true });
  const summary = new Summary(opened.session, options.locations);
  try {
    const { ending, ...outcome } = await runProgram(opened, argv, agent, summary).finally(() => opened.session.close());
    const { notes, heading, rows } = summary.lines(outcome);
    for (const text of [...notes, ...(agent?.finish() ?? []), heading]) printNote(text);
    process.stderr.write(rows.map((line) => `${visible(line)}\n`).join(""));
    return await endAs(ending);
  } catch (error) {
    summary.takeWarnings().forEach(printNote);
    if (!(error instanceof ProgramError)) throw error;
    printFailure(error);
    return error.exitCode;
  }
}
