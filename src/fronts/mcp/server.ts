import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { PaddockError } from "../../base/errors.ts";
import { CALLER_GONE, type CallContext, type Client } from "../../protocol/messages.ts";
import { errorResult } from "../../protocol/results.ts";
import { isInsideTool } from "../../protocol/run.ts";
import { clip } from "../../base/text.ts";
import { isToolName } from "../../protocol/tools.ts";
import { route, type Routes } from "./routing.ts";
import { INSIDE_INSTRUCTIONS, instructions, type ListedTool, listTools } from "./tool-list.ts";

// Compiling a parser for each schema would slow the start, and gain little on messages this small.
z.config({ jitless: true });

/** What a transport knows of its client. */
export interface Caller {
  /** Who calls, given the name that the client sent, if it sent one. */
  identify(claimedName: string | undefined): Client;
  /** Whether an aborted call's client went away, as opposed to cancelling it. */
  isGone(): boolean;
  /**
   * For a transport that hears of cancellations by itself. Returns the function that forgets the call. A call that is
   * aborted with a `PaddockError` gets that as its result.
   */
  track?(id: string | number, controller: AbortController): () => void;
}

const envelopeSchema = z.object({ [CLIENT_INFO_META_KEY]: z.object({ name: z.string() }) });

/** The 2026 protocol names the client in each request. Older ones name it once, in `initialize`. */
function claimedName(server: Server, { mcpReq }: ServerContext): string | undefined {
  const info = envelopeSchema.safeParse(mcpReq.envelope).data?.[CLIENT_INFO_META_KEY];
  // oxlint-disable-next-line typescript/no-deprecated -- Nothing else holds what `initialize` said.
  return (info ?? server.getClientVersion())?.name;
}

const rootsOfferSchema = z.object({ [CLIENT_CAPABILITIES_META_KEY]: z.object({ roots: z.object({}) }) });
const rootsSchema = z.object({ roots: z.array(z.object({ uri: z.string() })) });

function offersRoots(server: Server, { mcpReq }: ServerContext): boolean {
  // oxlint-disable-next-line typescript/no-deprecated -- Nothing else holds what `initialize` said.
  return rootsOfferSchema.safeParse(mcpReq.envelope).success || server.getClientCapabilities()?.roots !== undefined;
}

function progressOf({ mcpReq }: ServerContext): CallContext["progress"] {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return (message) => {
    if (progressToken === undefined) return;
    // The result still reaches a client that this did not.
    mcpReq
      .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } })
      .catch(() => {});
  };
}

/** The low-level server, since the contract's schemas, coercion and errors are Paddock's own. */
export function createServer(routes: Routes, caller: Caller): Server {
  const needsSessionId = routes.defaultId === undefined && routes.withoutId === undefined;
  const server = new Server(
    { name: "paddock", version: manifest.version },
    {
      capabilities: { tools: {} },
      instructions: routes.isInside
        ? INSIDE_INSTRUCTIONS
        : instructions(needsSessionId, routes.createSession !== undefined),
    },
  );
  const isOffered = ({ name }: ListedTool): boolean => !routes.isInside || isInsideTool(name);
  server.setRequestHandler("tools/list", () => ({
    tools: listTools(needsSessionId, routes.features).filter(isOffered),
  }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    if (!isToolName(params.name))
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${clip(params.name, 80)}`);
    if (routes.roots?.areNeeded() && offersRoots(server, context)) {
      const { inputResponses } = context.mcpReq;
      // The call comes again with the answer. For an older client, the SDK asks and repeats the call itself.
      if (!inputResponses) return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
      routes.roots.take(rootsSchema.safeParse(inputResponses.roots).data?.roots.map(({ uri }) => uri) ?? []);
    }
    const { session_id, session, ...input } = params.arguments ?? {};
    const controller = new AbortController();
    const { signal } = controller;
    const abort = (): void => controller.abort(caller.isGone() ? CALLER_GONE : undefined);
    context.mcpReq.signal.addEventListener("abort", abort);
    const forget = caller.track?.(context.mcpReq.id, controller);
    try {
      const callTool = await route(routes, params.name, session_id || session);
      if (signal.aborted) return { content: [] };
      const client = caller.identify(claimedName(server, context));
      const result = await callTool(params.name, input, { client, signal, progress: progressOf(context) });
      return signal.reason instanceof PaddockError ? errorResult(signal.reason) : result;
    } catch (error) {
      return errorResult(error);
    } finally {
      context.mcpReq.signal.removeEventListener("abort", abort);
      forget?.();
    }
  });
  return server;
}
