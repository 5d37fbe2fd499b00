import { PaddockError } from "../../base/errors.ts";
import { INVITE_MINUTES, Invites } from "../remote/workers/invites.ts";
import { consolePorts } from "../../boundary/launch/console-ports.ts";
import { findLocations } from "../../os/locations.ts";
import { printNote } from "./exit.ts";

export function invite({ port }: { port?: number }): number {
  const locations = findLocations();
  const invites = new Invites(locations);
  const ports = consolePorts(locations).filter((running) => running === (port ?? running));
  const url = ports.length === 1 ? invites.urlOfServer(ports[0] ?? 0) : undefined;
  if (!url && ports.length > 1)
    throw new PaddockError(
      "ambiguous_match",
      `Servers run on the ports ${ports.join(" and ")}.`,
      "--port chooses one.",
    );
  if (!url)
    throw new PaddockError(
      "not_found",
      `No \`paddock serve\` of yours is running${port ? ` on port ${port}` : ""}.`,
      "Start it first.",
    );
  console.log(invites.create(url));
  printNote(`On the other machine, run \`paddock join\` with this URL. It works once, for ${INVITE_MINUTES} minutes.`);
  return 0;
}
