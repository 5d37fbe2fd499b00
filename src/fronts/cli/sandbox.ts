import { constants } from "node:os";
import { isatty } from "node:tty";
import { ignoreErrors } from "../../base/channel.ts";
import { PaddockError } from "../../base/errors.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import type { ProcessTree } from "../../boundary/launch/backend.ts";
import { LauncherFailure } from "../../boundary/launch/bubblewrap/diagnosis.ts";
import { isPort } from "../../boundary/policy/hosts.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { ProgramError } from "../../os/find-program.ts";
import { findLocations } from "../../os/locations.ts";
import type { Origin } from "../../os/paths.ts";
import { isForeground } from "../../os/pty.ts";
import { confine, type Confinement, type ConfinementOptions } from "../../session/standalone.ts";
import { describeDenial } from "./denial-flags.ts";
import { printFailure, printNote } from "./exit.ts";
import { outliveTerminal } from "./outlive-terminal.ts";
import { COMPLAINT, passStreams } from "./streams.ts";

const FORWARDED: NodeJS.Signals[] = [
  "SIGINT",
  "SIGTERM",
  "SIGHUP",
  "SIGQUIT",
  "SIGUSR1",
  "SIGUSR2",
  "SIGALRM",
  "SIGWINCH",
  "SIGCONT",
];
const FROM_TERMINAL: NodeJS.Signals[] = ["SIGINT", "SIGQUIT", "SIGWINCH"];

/** Passes signals on, from the moment that there is a program. Returns those that came. */
function forwardSignals(starting: Promise<ProcessTree>, relaysTerminal: boolean): Set<NodeJS.Signals> {
  const received = new Set<NodeJS.Signals>();
  const atTerminal = !relaysTerminal && [0, 1, 2].some((fd) => isatty(fd) && isForeground(fd));
  const send = (signal: NodeJS.Signals, whom: "program" | "group"): Promise<void> =>
    starting.then(
      (tree) => tree.signal(signal, whom),
      () => {},
    );
  for (const signal of FORWARDED.filter(
    (name) => name in constants.signals && !(relaysTerminal && name === "SIGWINCH"),
  )) {
    const whom = signal === "SIGCONT" || (atTerminal && FROM_TERMINAL.includes(signal)) ? "group" : "program";
    process.on(signal, () => void send(signal, whom).then(() => received.add(signal)));
  }
  if (atTerminal)
    process.on("SIGTSTP", () => void send("SIGSTOP", "group").then(() => process.kill(process.pid, "SIGSTOP")));
  return received;
}

async function run(
  { sandbox, observe }: Confinement,
  argv: string[],
  settings: Settings,
  origin: Origin,
): Promise<number | NodeJS.Signals> {
  const explain = observe();
  const streams = passStreams();
  const { stdio, terminal } = streams;
  const starting = sandbox.spawn({
    argv,
    cwd: origin.cwd,
    stdio,
    terminal,
    onReplan: streams.hush,
    onRevoked: (reason) => printNote(`The program is stopped: ${reason}.`),
  });
  const received = forwardSignals(starting, terminal);
  const tree = await starting
    .finally(() => streams.handOver())
    .catch(async (error: unknown) => {
      await streams.finish();
      throw error;
    });
  const exit = await tree.exited;
  await tree.stop();
  if (!exit.started) streams.hush();
  const stderr = await streams.finish();
  // The terminal may have been closed, and the status must still be the program's.
  ignoreErrors(process.stderr);
  if (!exit.started) {
    const error = exit.explain(stderr);
    throw error.code === "command_not_found" ? new ProgramError(126, error.message, error.hint) : error;
  }

  const { denied, hint } = explain({
    script: argv.join(" "),
    cwd: origin.cwd,
    stdout: "",
    stderr: exit.code === 0 ? "" : stderr.replace(COMPLAINT, ""),
    failed: exit.code !== 0,
    exitCode: exit.code,
  });
  for (const denial of denied) printNote(describeDenial(denial, settings, origin));
  if (hint) printNote(hint);
  return (
    [...received].find((signal) => exit.code === 128 + constants.signals[signal] && signal !== "SIGUSR1") ?? exit.code
  );
}

/** The launch is the only trial that bubblewrap gets. If it cannot start here, the choice goes on to the next backend. */
async function runConfined(options: ConfinementOptions, argv: string[]): Promise<number | NodeJS.Signals> {
  const { settings, workspace, locations } = options;
  const confinement = await confine(options);
  const hasNext = settings.backend === "auto" && confinement.sandbox.backend?.name === "bubblewrap";
  try {
    return await run(confinement, argv, settings, { cwd: workspace, home: locations.home }).finally(confinement.close);
  } catch (error) {
    if (hasNext && error instanceof LauncherFailure) return runConfined({ ...options, firstFailure: error }, argv);
    throw error;
  }
}

function portNumber(text: string): number {
  if (/^\d+$/.test(text) && isPort(Number(text))) return Number(text);
  throw new PaddockError(
    "invalid_argument",
    `--host-port ${text} is not a port.`,
    "A port is a number from 1 to 65535.",
  );
}

export async function runSandboxed(argv: string[], flags: ConfigFlags, ports: string[] = []): Promise<number> {
  if (argv.length === 0)
    throw new PaddockError(
      "invalid_argument",
      "No program was given.",
      "Usage: paddock sandbox [options] -- PROGRAM ARGS…",
    );
  outliveTerminal();
  const [locations, cwd] = [findLocations(), process.cwd()];
  const { settings, warnings } = await loadConfig({ flags, use: "sandbox", cwd, locations });
  warnings.forEach(printNote);
  const options: ConfinementOptions = {
    settings,
    workspace: cwd,
    locations,
    inherited: process.env,
    oneShot: true,
    hostPorts: ports.map(portNumber),
    warn: printNote,
    onReady: ({ name, gaps }, passedOver) =>
      passedOver &&
      printNote(`${passedOver.message.replace(/\.?$/, ".")} Using ${name}, with the gaps ${gaps.join(", ")}.`),
  };
  try {
    const ending = await runConfined(options, argv);
    if (typeof ending === "number") return ending;
    // Dying as the program did lets a shell's loop end on Ctrl-C.
    await new Promise((resolve) => process.stderr.write("", resolve));
    process.removeAllListeners(ending).kill(process.pid, ending);
    return 128 + constants.signals[ending];
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    printFailure(error);
    return error.exitCode;
  }
}
