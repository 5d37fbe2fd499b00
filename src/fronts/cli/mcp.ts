import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { findLocations } from "../../os/locations.ts";
import { RUN_VARIABLE } from "../../protocol/run.ts";
import { checkSessionId } from "../../protocol/session-id.ts";
import { pinnedTo, socketFinder } from "../mcp/routing.ts";
import { serveOverStdio } from "../mcp/stdio.ts";
import { refuseConfigFlags } from "./config/flags.ts";
import { terminated } from "./terminated.ts";
import { checkRoot } from "./root.ts";

async function serveOwnSession(root: string, flags: ConfigFlags, ending: Promise<void>): Promise<void> {
  const locations = findLocations();
  const cwd = checkRoot(root, locations);
  const loaded = await loadConfig({ flags, use: "session", cwd, locations });
  // The client's handshake waits neither for the login shell nor for the session's code.
  const opening = import("./headless.ts").then(({ openHeadless }) => openHeadless({ ...loaded, cwd, locations }, true));
  const routes = {
    defaultId: async () => (await opening).session.id,
    find: async (id: string) => (id === (await opening).session.id ? (await opening).callTool : undefined),
    features: loaded.settings.browser.enabled ? (["browser"] as const) : [],
  };
  await Promise.race([serveOverStdio(routes), opening.then(({ session }) => session.closed), ending]);
  await (await opening).session.close();
}

export interface McpOptions {
  here?: boolean;
  session?: string;
  root?: string;
}

export async function mcp({ here, session, root }: McpOptions, flags: ConfigFlags): Promise<number> {
  const ending = terminated();
  if (root !== undefined) return serveOwnSession(root, flags, ending).then(() => 0);
  const runFile = process.env[RUN_VARIABLE];
  if (runFile) {
    const { routesInside } = await import("../mcp/inside.ts");
    const routes = await routesInside(runFile);
    await Promise.race([serveOverStdio(routes), ending]);
    return 0;
  }
  if (here) {
    const { routesForHere } = await import("./here.ts");
    const routes = await routesForHere(flags);
    await Promise.race([serveOverStdio(routes), ending]);
    return 0;
  }
  refuseConfigFlags(flags);
  const { Registry } = await import("../../boundary/authority/sockets/registry.ts");
  const registry = new Registry(findLocations());
  const find = socketFinder(registry);
  const hasBrowser = registry
    .records()
    .some((record) => record.browser && (session === undefined || record.id === session));
  const routes = session === undefined ? { find } : pinnedTo(checkSessionId(session), find);
  await Promise.race([serveOverStdio({ ...routes, features: hasBrowser ? ["browser"] : [] }), ending]);
  return 0;
}
