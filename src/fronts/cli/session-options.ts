import type { ProjectFile } from "../../boundary/authority/config-files.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { Registry } from "../../boundary/authority/sockets/registry.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { isWithin } from "../../os/paths.ts";
import { checkSessionId } from "../../protocol/session-id.ts";
import type { SessionOptions } from "../../session/wiring.ts";
import { canConfirm, confirm } from "./confirm.ts";
import { randomSessionId } from "../../session/random-id.ts";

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
export async function sessionOptions(id: string | undefined, { json, flags }: StartOptions): Promise<SessionOptions> {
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
