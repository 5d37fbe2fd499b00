import type { ProjectFile } from "../../boundary/authority/config-files.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { findLocations } from "../../os/locations.ts";
import { checkSessionId } from "../../protocol/session-id.ts";
import { openScreen } from "../screen/open.ts";
import { canConfirm, confirm } from "./confirm.ts";
import { terminated } from "./terminated.ts";
import { openSession, randomSessionId, type OpenSession } from "./open-session.ts";

export interface StartOptions {
  json?: boolean;
  flags: ConfigFlags;
}

const askForTrust = (file: ProjectFile): Promise<boolean> =>
  confirm([`${file.path} is new or has changed. It sets:`, ...file.claims.map((claim) => `  ${claim}`)], "Trust it?");

/** Runs a session in this folder under its screen. `alongside` starts what lives as long; its end ends the session. */
export async function start(
  id: string | undefined,
  { json = false, flags }: StartOptions,
  alongside?: (opened: OpenSession) => Promise<void>,
): Promise<number> {
  const [locations, cwd] = [findLocations(), process.cwd()];
  const sessionId = checkSessionId(id ?? randomSessionId());
  const loaded = await loadConfig({
    flags,
    use: "session",
    cwd,
    locations,
    confirm: canConfirm() && !json ? askForTrust : undefined,
  });
  const ending = terminated();
  const opened = await openSession({ ...loaded, id: sessionId, cwd, locations, inherited: process.env });
  const screen = openScreen(opened.session.operator("screen"), locations.home, json);
  try {
    await Promise.race([screen.done, ending, ...(alongside ? [alongside(opened)] : [])]);
  } finally {
    await opened.session.close();
    screen.close();
  }
  return 0;
}
