// The sessions that a server offers: its own, the local ones that it was told of, and joined workers. No other.
import * as z from "zod";
import { within } from "../../base/async.ts";
import { PaddockError, sessionClosed } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import {
  CALLER_GONE,
  type CallTool,
  type Client,
  type ConnectOperator,
  DISMISS_CLIENT,
} from "../../protocol/messages.ts";
import { errorResult, failureSchema } from "../../protocol/results.ts";
import { operateOver } from "../../boundary/authority/sockets/operator-socket.ts";
import type { Registry } from "../../boundary/authority/sockets/registry.ts";
import { callToolsOver } from "../../boundary/authority/sockets/tool-socket.ts";
import type { Hub } from "./workers/hub.ts";

const READY_WAIT_MS = 5000;

const infoSchema = z.object({ sandbox_error: failureSchema.optional(), error: failureSchema.optional() });

export interface OfferedSession {
  id: string;
  cwd: string;
  /** A worker's. */
  machine?: string;
  /** The sign-in that made it on demand. */
  owner?: string;
  online: boolean;
  browser: boolean;
}

function gone(id: string): CallTool {
  const error = new PaddockError(
    "unknown_session",
    `There is no live session ${JSON.stringify(id)}: it has ended, or was revoked.`,
    "Tell the person. Any other session here is another project.",
  );
  return () => Promise.resolve(errorResult(error));
}

export class OfferedSessions {
  readonly ownId: string | undefined;
  /** Those on this machine, the server's own first. */
  readonly #localIds: readonly string[];
  readonly #registry: Registry;
  readonly #hub: Hub;

  constructor(ownId: string | undefined, namedIds: readonly string[], registry: Registry, hub: Hub) {
    this.ownId = ownId;
    this.#localIds = ownId === undefined ? namedIds : [ownId, ...namedIds];
    this.#registry = registry;
    this.#hub = hub;
  }

  isLocal(id: string): boolean {
    return this.#localIds.includes(id);
  }

  /**
   * Each call has a connection of its own, which ends when its client goes. That is how the session learns to withdraw
   * the call's request, and to keep the job's output for the next poll.
   */
  #localTools(id: string): CallTool {
    return async (tool, input, context) => {
      const found = await this.#registry.connect(id, "tool");
      if (!found) return errorResult(sessionClosed());
      const { signal } = context;
      const leaveIfGone = (): void => {
        if (signal.reason === CALLER_GONE) found.socket.destroy();
      };
      signal.addEventListener("abort", leaveIfGone);
      try {
        const result = callToolsOver(found.socket, found.record.toolSecret)(tool, input, context);
        leaveIfGone();
        return await result;
      } finally {
        signal.removeEventListener("abort", leaveIfGone);
        // A cancel may still be on its way out.
        found.socket.destroySoon();
      }
    };
  }

  /** A session that has gone is named as such, since an unknown id points the agent at the server's own project. */
  async tools(id: string): Promise<CallTool | undefined> {
    if (!this.isLocal(id)) return this.#hub.find(id)?.callTool ?? (this.#hub.hasDeparted(id) ? gone(id) : undefined);
    return id === this.ownId || (await this.#registry.isLive(id)) ? this.#localTools(id) : gone(id);
  }

  /** Ends a revoked client's jobs and requests in the sessions on this machine. */
  dismiss(client: Client): void {
    const context = { client, signal: new AbortController().signal, progress() {} };
    // A session that cannot be reached has no jobs.
    for (const id of this.#localIds) this.#localTools(id)(DISMISS_CLIENT, {}, context).catch(() => {});
  }

  /** Undefined when the session cannot be reached now. A brief screen may still get every event. */
  async operator(id: string, onLost: () => void, isBrief: boolean = false): Promise<ConnectOperator | undefined> {
    const worker = this.isLocal(id) ? undefined : this.#hub.find(id);
    if (worker?.online) return worker.operator(onLost, isBrief);
    const found = this.isLocal(id) ? await this.#registry.connect(id, "operator") : undefined;
    return found && operateOver(found.socket.on("close", onLost), found.record.secret, "console");
  }

  async #failureOf(id: string): Promise<string | undefined> {
    const callTool = await this.tools(id);
    if (!callTool) return "unknown_session";
    const caller = new AbortController();
    const result = await within(READY_WAIT_MS, callTool("session_info", {}, { signal: caller.signal, progress() {} }));
    caller.abort(CALLER_GONE);
    const [block] = result?.content ?? [];
    if (block?.type !== "text") return "io_error";
    const { sandbox_error, error } = infoSchema.parse(parseJson(block.text));
    return (sandbox_error ?? error)?.code;
  }

  /** The error code of the first session on this machine that cannot work now. */
  async failure(): Promise<string | undefined> {
    return (await Promise.all(this.#localIds.map((id) => this.#failureOf(id)))).find(Boolean);
  }

  hasBrowser(): boolean {
    return [...this.#registry.records().filter(({ id }) => this.isLocal(id)), ...this.#hub.list()].some(
      ({ browser }) => browser,
    );
  }

  async list(): Promise<OfferedSession[]> {
    const local = (await this.#registry.list())
      .filter(({ id }) => this.isLocal(id))
      .map(({ id, cwd, browser = false }) => ({ id, cwd, browser, online: true }));
    return [
      ...local,
      ...this.#hub
        .list()
        .map(({ id, cwd, machine, owner, browser, online }) => ({ id, cwd, machine, owner, browser, online })),
    ];
  }
}
