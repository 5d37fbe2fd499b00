import { byteSize, visible } from "../../../../base/text.ts";
import type { Downloads } from "../../downloads.ts";
import type { SignIns } from "../../oauth/sign-ins.ts";
import type { OfferedSessions } from "../../sessions.ts";
import type { ServerState } from "./wire.ts";

export async function textState(parts: {
  sessions: OfferedSessions;
  downloads: Downloads;
  signIns: SignIns;
}): Promise<ServerState> {
  const { sessions, downloads, signIns } = parts;
  return {
    sessions: (await sessions.list()).map(({ id, cwd, machine, online }) => ({
      id,
      worker: machine !== undefined,
      title: visible(`${machine ? `${machine}:` : ""}${cwd}`),
      detail: online ? id : `${id} (offline)`,
    })),
    downloads: downloads.list().map(({ id, path, size, expires }) => ({
      id,
      title: visible(path),
      detail: `${byteSize(size)}, until ${expires}`,
    })),
    clients: signIns.list().map(({ id, name, created }) => ({ id, title: visible(name), detail: `since ${created}` })),
  };
}
