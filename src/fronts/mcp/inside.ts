// The routes of `paddock mcp` inside `paddock run`, where the session's sockets are hidden.
import { PaddockError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { callToolsOver } from "../../boundary/authority/sockets/tool-socket.ts";
import { readSmallFile } from "../../os/disk.ts";
import { OWN_LOOPBACK } from "../../os/loopback.ts";
import { RUN_VARIABLE, runFileSchema } from "../../protocol/run.ts";
import { pinnedTo, type Routes } from "./routing.ts";

export async function routesInside(file: string): Promise<Routes> {
  const run = runFileSchema.safeParse(parseJson(readSmallFile(file)?.toString() ?? "")).data;
  if (!run)
    throw new PaddockError("unknown_session", `${RUN_VARIABLE} names no live run.`, "Only `paddock run` sets it.");
  const socket = Object.assign(await OWN_LOOPBACK.connect(run.port), { allowHalfOpen: false });
  const callTool = callToolsOver(socket.resume(), run.secret);
  return { ...pinnedTo(run.id, () => Promise.resolve(callTool)), features: [], isInside: true };
}
