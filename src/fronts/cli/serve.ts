import { existsSync } from "node:fs";
import { parse } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { loadConfig, NO_FLAGS, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { findLocations, type Locations } from "../../os/locations.ts";
import { checkSessionId } from "../../protocol/session-id.ts";
import { isServeSecret, readServeEnvironment } from "../remote/environment.ts";
import { startOwnSession } from "../remote/own-session.ts";
import { serveFolder } from "../remote/records.ts";
import { startServer } from "../remote/server.ts";
import { refuseConfigFlags } from "./config/flags.ts";
import { FAILURE_STATUS, printNote } from "./exit.ts";
import { terminated } from "./terminated.ts";
import { checkRoot } from "./root.ts";

export interface ServeFlags {
  root?: string;
  session?: string[];
  kubernetes?: string;
  host: string;
  port: number;
}

const inContainer = (): boolean =>
  ["/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io"].some((path) => existsSync(path));

/** A server with no session of its own needs nothing else of the configuration, so a fault there does not stop it. */
async function personsNotifyUrl(locations: Locations): Promise<string | undefined> {
  try {
    const { settings } = await loadConfig({
      flags: NO_FLAGS,
      use: "session",
      cwd: parse(locations.home).root,
      locations,
    });
    return settings.notifyUrl;
  } catch (error) {
    printNote(`The configuration cannot be read, so no notify_url is told: ${messageOf(error)}`);
    return undefined;
  }
}

export async function serve(
  { root, session = [], kubernetes: template, host, port }: ServeFlags,
  flags: ConfigFlags,
): Promise<number> {
  const ending = terminated();
  const locations = findLocations();
  const environment = readServeEnvironment(process.env, host, serveFolder(locations), inContainer());
  // No command may inherit these, in the sandbox or outside it.
  for (const name of Object.keys(process.env).filter(isServeSecret)) delete process.env[name];
  if (root === undefined) refuseConfigFlags(flags);
  const cwd = root === undefined ? undefined : checkRoot(root, locations);
  const writableRoots = [...flags.writableRoots, ...(environment.fullContainer ? ["/"] : [])];
  const own =
    cwd === undefined
      ? undefined
      : {
          cwd,
          locations,
          ...(await loadConfig({ flags: { ...flags, writableRoots }, use: "session", cwd, locations })),
        };
  const kubernetes =
    template === undefined
      ? undefined
      : await (
          await import("../remote/kubernetes/index.ts")
        ).prepareKubernetes(template, process.env, locations, printNote);

  if (own) own.settings.notifyUrl = environment.notifyUrl ?? own.settings.notifyUrl;
  const notifyUrl = own ? own.settings.notifyUrl : (environment.notifyUrl ?? (await personsNotifyUrl(locations)));

  const server = await startServer({
    host,
    port,
    environment: { ...environment, podHost: kubernetes?.hubHost },
    locations,
    localIds: session.map(checkSessionId),
    openOwn: own && (() => startOwnSession(own)),
    notifyUrl,
    openPods: kubernetes?.open,
    warn: printNote,
  });
  const lines = [
    `Listening on ${server.localUrl}`,
    `MCP:     ${server.url}/mcp (${environment.authMode === "none" ? "no authentication" : environment.authMode})`,
    ...(kubernetes ? [`Pods:    in the namespace ${kubernetes.namespace}`] : []),
    `Console: ${server.url}/console`,
    ...(environment.pinIsOwn ? [`PIN:     ${environment.pin}`] : []),
  ];
  process.stdout.on("error", () => {}).write(`${lines.join("\n")}\n`);
  await Promise.race([ending, ...(server.own ? [server.own.ended] : [])]);
  await server.close();
  const status = (await server.own?.ended) ?? 0;
  if (status === 0) return 0;
  printNote(`The session's process ended with status ${status}.`);
  return FAILURE_STATUS;
}
