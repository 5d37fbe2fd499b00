import { PaddockError } from "../../base/errors.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { LauncherFailure } from "../../boundary/launch/bubblewrap/diagnosis.ts";
import { isPort } from "../../boundary/policy/hosts.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { ProgramError } from "../../os/find-program.ts";
import { findLocations } from "../../os/locations.ts";
import type { Origin } from "../../os/paths.ts";
import { confine, type Confinement, type ConfinementOptions } from "../../session/standalone.ts";
import { describeDenial } from "./denial-flags.ts";
import { printFailure, printNote } from "./exit.ts";
import { endAs, runInForeground, tellOfEnd, type Ending } from "./foreground.ts";
import { outliveTerminal } from "./outlive-terminal.ts";

async function run(
  { sandbox, observe }: Confinement,
  argv: string[],
  settings: Settings,
  origin: Origin,
): Promise<Ending> {
  const explain = observe();
  let stoppedFor: string | undefined;
  const { ending, code, tail } = await runInForeground({
    argv,
    environment: () => sandbox.environment(),
    spawn: (program) =>
      sandbox.spawn({
        ...program,
        cwd: origin.cwd,
        onRevoked: (reason) => (stoppedFor ??= reason),
      }),
  });
  if (stoppedFor !== undefined) tellOfEnd(stoppedFor);
  const { denied, hint } = explain({
    script: argv.join(" "),
    cwd: origin.cwd,
    stdout: "",
    stderr: code === 0 ? "" : tail,
    failed: code !== 0,
    exitCode: code,
  });
  for (const denial of denied) printNote(describeDenial(denial, settings, origin));
  if (hint) printNote(hint);
  return ending;
}

/** The launch is the only trial that bubblewrap gets. If it cannot start here, the choice goes on to the next backend. */
async function runConfined(options: ConfinementOptions, argv: string[]): Promise<Ending> {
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
    onReady({ name, gaps }, passedOver) {
      if (!passedOver) return;
      const next = name === "none" ? passedOver.hint : `Using ${name}, with the gaps ${gaps.join(", ")}.`;
      printNote(`${passedOver.message.replace(/\.?$/, ".")} ${next}`);
    },
  };
  try {
    return await endAs(await runConfined(options, argv));
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    printFailure(error);
    return error.exitCode;
  }
}
