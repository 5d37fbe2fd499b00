import { visible, visibleJson } from "../../base/text.ts";
import type { ProjectFile } from "../../boundary/authority/config-files.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { Registry } from "../../boundary/authority/sockets/registry.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { isWithin } from "../../os/paths.ts";
import { checkSessionId } from "../../protocol/session-id.ts";
import type { SessionOptions } from "../../session/session.ts";
import { openScreen } from "../screen/open.ts";
import { canConfirm, confirm } from "./confirm.ts";
import { startDetached } from "./detached.ts";
import { printNote } from "./exit.ts";
import { terminated } from "./terminated.ts";
import { openSession, type OpenSession } from "./open-session.ts";
import { randomSessionId } from "./random-id.ts";

export interface StartOptions {
  json?: boolean;
  flags: ConfigFlags;
}

function askForTrust(file: ProjectFile): Promise<boolean> {
  const claims = file.claims.map((claim) => `  ${claim}`);
  return confirm(
    [`${file.path} is new or has changed. It sets:`, ...claims, ...file.warnings(process.env)],
    "Trust it?",
  );
}

/** A session with no terminal is easily forgotten, or was never seen. */
async function unseenSessions(cwd: string, locations: Locations): Promise<string[]> {
  const live = await new Registry(locations).list();
  return live
    .filter((record) => record.lifetime !== undefined && isWithin(cwd, record.cwd))
    .map(({ id, cwd: folder, lifetime }) => {
      const attach = `\`paddock attach ${id}\` shows it.`;
      if (lifetime !== "on_demand") return `The detached session ${id} is already live in ${folder}. ${attach}`;
      return `A client has already opened the session ${id} in ${folder}. ${attach} Clients in this folder move here once no job runs there.`;
    });
}

/** What a session in this folder starts with. It may ask the person whether to trust the project's file. */
async function sessionOptions(id: string | undefined, { json, flags }: StartOptions): Promise<SessionOptions> {
  const [locations, cwd] = [findLocations(), process.cwd()];
  const sessionId = checkSessionId(id ?? randomSessionId());
  const loaded = await loadConfig({
    flags,
    use: "session",
    cwd,
    locations,
    confirm: canConfirm() && !json ? askForTrust : undefined,
  });
  const warnings = [...loaded.warnings, ...(await unseenSessions(cwd, locations))];
  return { id: sessionId, cwd, settings: loaded.settings, locations, inherited: process.env, warnings };
}

/** `paddock start --detach`. It returns once the session's sandbox runs. */
export async function startInBackground(wantedId: string | undefined, startOptions: StartOptions): Promise<number> {
  const options = await sessionOptions(wantedId, startOptions);
  const { id, cwd } = options;
  const { pid, warnings, release } = await startDetached(options, "detached");
  await release();
  for (const warning of warnings) printNote(warning);
  const attach = `paddock attach ${id.startsWith("-") ? "-- " : ""}${id}`;
  const text = `paddock session ${id} in ${visible(cwd)}\n\`${attach}\` shows it, and /end there ends it.`;
  console.log(startOptions.json ? visibleJson({ id, cwd, pid, attach }) : text);
  return 0;
}

/** Runs a session in this folder under its screen. `alongside` starts what lives as long; its end ends the session. */
export async function start(
  id: string | undefined,
  startOptions: StartOptions,
  alongside?: (opened: OpenSession) => Promise<void>,
): Promise<number> {
  const options = await sessionOptions(id, startOptions);
  const ending = terminated();
  const opened = await openSession(options);
  const screen = openScreen(opened.session.operator("screen"), options.locations.home, startOptions.json ?? false);
  try {
    await Promise.race([screen.done, ending, ...(alongside ? [alongside(opened)] : [])]);
  } finally {
    await opened.session.close();
    screen.close();
  }
  return 0;
}
