// Where one sign-in's calls can go.
import type { CallTool } from "../../protocol/messages.ts";
import type { Feature } from "../../protocol/tools/definition.ts";
import type { Routes } from "../mcp/routing.ts";
import type { Downloads } from "./downloads.ts";
import type { PodSessions } from "./kubernetes/pod-sessions.ts";
import type { OfferedSessions } from "./sessions.ts";
import type { Hub } from "./workers/hub.ts";

export interface RouteParts {
  sessions: OfferedSessions;
  hub: Hub;
  downloads: Downloads;
  pods: PodSessions | undefined;
  url: string;
}

export function routesOf({ sessions, hub, downloads, pods, url }: RouteParts, signIn: string): Routes {
  const { ownId } = sessions;

  async function find(id: string): Promise<CallTool | undefined> {
    // Another sign-in's session is as unknown as one that never was, also once it has ended.
    const owner = sessions.isLocal(id) ? undefined : hub.ownerOf(id);
    const callTool = owner === undefined || owner === signIn ? await sessions.tools(id) : undefined;
    if (!callTool) return undefined;
    const withDownloads: CallTool = (tool, input, context) =>
      tool === "create_download" ? downloads.create(url, id, callTool, input, context) : callTool(tool, input, context);
    return pods ? pods.toolsOf(id, withDownloads) : withDownloads;
  }

  return {
    defaultId: ownId === undefined ? undefined : () => Promise.resolve(ownId),
    find,
    createSession: pods && ((input, context) => pods.create(signIn, input, context)),
    get features() {
      const features: Feature[] = ["downloads"];
      if (sessions.hasBrowser()) features.push("browser");
      if (pods) features.push("kubernetes");
      return features;
    },
  };
}
