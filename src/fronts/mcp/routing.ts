// A front only routes. It can neither list sessions nor approve anything.
import { PaddockError } from "../../base/errors.ts";
import type { CallContext, CallTool } from "../../protocol/messages.ts";
import type { ToolResult } from "../../protocol/results.ts";
import { isSessionId } from "../../protocol/session-id.ts";
import { clip } from "../../base/text.ts";
import type { Feature } from "../../protocol/tools/definition.ts";
import { isKubernetesTool, needsKubernetes } from "../../protocol/tools/kubernetes.ts";
import type { Registry } from "../../boundary/authority/sockets/registry.ts";
import { callToolsOver } from "../../boundary/authority/sockets/tool-socket.ts";

export interface Routes {
  /** The session that a call with no id means. */
  defaultId?: () => Promise<string>;
  /** In place of `defaultId`, for a front whose session changes: takes the calls that name none. */
  withoutId?: CallTool;
  /** For a front that may have to ask the client where its project is. */
  roots?: { areNeeded: () => boolean; take: (uris: string[]) => void };
  features: readonly Feature[];
  /** The client runs inside the sandbox, and is offered only the tools that ask. */
  isInside?: boolean;
  /** For a front that makes sessions on demand. */
  createSession?: (input: Record<string, unknown>, context: CallContext) => Promise<ToolResult>;
  /** Undefined when this front knows no such live session. */
  find(id: string): Promise<CallTool | undefined>;
}

export async function route(routes: Routes, tool: string, sent: unknown): Promise<CallTool> {
  const { createSession } = routes;
  if (isKubernetesTool(tool) && !createSession) throw needsKubernetes(tool);
  if (tool === "create_session" && createSession) return (_, input, context) => createSession(input, context);
  const podHint = createSession && "create_session makes a session, and gives its id.";
  const id = typeof sent === "string" || typeof sent === "number" ? String(sent).trim() : "";
  if (id === "" && routes.withoutId) return routes.withoutId;
  const defaultId = await routes.defaultId?.();
  const wanted = id === "" ? defaultId : id;
  if (wanted === undefined) {
    throw new PaddockError(
      "invalid_argument",
      "session_id is missing. The same id is accepted as `session`, for clients that drop session_id.",
      podHint ??
        "The person's `paddock` screen shows the id. A front started with `paddock mcp --here`, `--session ID` or `--root DIR` needs none.",
    );
  }
  const callTool = isSessionId(wanted) ? await routes.find(wanted) : undefined;
  if (callTool) return callTool;
  const isOther = routes.withoutId !== undefined || (defaultId !== undefined && wanted !== defaultId);
  throw new PaddockError(
    "unknown_session",
    `There is no live session ${JSON.stringify(clip(wanted, 80))}.`,
    podHint ??
      (isOther
        ? "This server has a session of its own, and needs no session_id."
        : "The person opens one by running `paddock` in the project, which prints its id."),
  );
}

export function pinnedTo(id: string, find: Routes["find"]): Omit<Routes, "features"> {
  return {
    defaultId: () => Promise.resolve(id),
    find: (wanted) => (wanted === id ? find(id) : Promise.resolve(undefined)),
  };
}

/** Finds this user's sessions by their tool sockets, with one connection to each. */
export function socketFinder(registry: Registry): Routes["find"] {
  const connections = new Map<string, Promise<CallTool | undefined>>();
  const adopt = (id: string, found: Awaited<ReturnType<Registry["connect"]>>): CallTool | undefined => {
    if (!found) return void connections.delete(id);
    return callToolsOver(
      found.socket.on("close", () => connections.delete(id)),
      found.record.toolSecret,
    );
  };
  return (id) => {
    const connection =
      connections.get(id) ??
      registry.connect(id, "tool").then(
        (found) => adopt(id, found),
        (error: unknown) => {
          connections.delete(id);
          throw error;
        },
      );
    connections.set(id, connection);
    return connection;
  };
}
