// What a pod adds to its session's tools: it tells of a restart, and answers the hub's question about idleness.
import type { CallTool } from "../../../../protocol/messages.ts";
import { jsonResult, withNote } from "../../../../protocol/results.ts";
import { isToolName } from "../../../../protocol/tools.ts";
import type { Session } from "../../../../session/session.ts";
import { READ_IDLE_TIME } from "../wire.ts";
import type { Past } from "./volume.ts";

const RESTARTS = {
  kept: "This session's pod has restarted. Its files and history are kept; its jobs, requests and grants have ended.",
  lost: "This session's pod was replaced, and ALL ITS FILES AND HISTORY ARE LOST. The folder is as it was when the session was made.",
};

export function withIdleTime(callTool: CallTool, session: Session): CallTool {
  let lastEvent = performance.now();
  session.timeline.follow((event) => {
    if (event.type !== "notice") lastEvent = performance.now();
  });
  return (tool, input, context) => {
    if (tool !== READ_IDLE_TIME) return callTool(tool, input, context);
    // A request that waits is a job too.
    return Promise.resolve(jsonResult({ idle_ms: session.hasJobs ? 0 : performance.now() - lastEvent }));
  };
}

/** The person is told on the timeline, and each client with its first result. */
export function withRestartNote(callTool: CallTool, session: Session, past: Past, onTold: () => void): CallTool {
  if (past === "none") return callTool;
  session.timeline.warn(RESTARTS[past]);
  const told = new Set<string>();
  return async (tool, input, context) => {
    const result = await callTool(tool, input, context);
    const { client, signal } = context;
    if (!client || told.has(client.id) || !isToolName(tool) || signal.aborted) return result;
    if (told.size === 0 && past === "lost") onTold();
    told.add(client.id);
    return withNote(result, RESTARTS[past]);
  };
}
