// The sessions that a server offers: its own, the local ones that it was told of, and joined workers. No other.
import * as z from "zod";
import { socketFinder } from "../mcp/routing.ts";
import { parseJson } from "../../base/json.ts";
import type { CallTool, ConnectOperator } from "../../protocol/messages.ts";
import { failureSchema } from "../../protocol/results.ts";
import type { Session } from "../../session/session.ts";
import { operateOver } from "../../boundary/authority/sockets/operator-socket.ts";
import type { Registry } from "../../boundary/authority/sockets/registry.ts";
import type { Hub } from "./workers/hub.ts";

const infoSchema = z.object({ sandbox_error: failureSchema.optional() });

export interface OfferedSession {
  id: string;
  cwd: string;
  /** A worker's. */
  machine?: string;
  online: boolean;
  browser: boolean;
}

export interface OwnSession {
  session: Session;
  callTool: CallTool;
}

export class OfferedSessions {
  own: OwnSession | undefined;
  readonly #localIds: readonly string[];
  readonly #registry: Registry;
  readonly #findLocal: ReturnType<typeof socketFinder>;
  readonly #hub: Hub;

  constructor(localIds: readonly string[], registry: Registry, hub: Hub) {
    this.#localIds = localIds;
    this.#registry = registry;
    this.#findLocal = socketFinder(registry);
    this.#hub = hub;
  }

  isLocal(id: string): boolean {
    return id === this.own?.session.id || this.#localIds.includes(id);
  }

  async tools(id: string): Promise<CallTool | undefined> {
    if (id === this.own?.session.id) return this.own.callTool;
    return this.isLocal(id) ? this.#findLocal(id) : this.#hub.find(id)?.callTool;
  }

  /** Undefined when the session cannot be reached now. */
  async operator(id: string, onLost: () => void): Promise<ConnectOperator | undefined> {
    if (id === this.own?.session.id) return this.own.session.operator("console");
    const worker = this.isLocal(id) ? undefined : this.#hub.find(id);
    if (worker?.online) return worker.operator(onLost);
    const found = this.isLocal(id) ? await this.#registry.connect(id, "operator") : undefined;
    return found && operateOver(found.socket.on("close", onLost), found.record.secret, "console");
  }

  /** The error code of the first session on this machine that cannot work now. */
  async failure(): Promise<string | undefined> {
    const context = { signal: new AbortController().signal, progress() {} };
    const codes = this.#localIds.map(async (id) => {
      const [block] = (await (await this.tools(id))?.("session_info", {}, context))?.content ?? [];
      return block?.type === "text" ? infoSchema.parse(parseJson(block.text)).sandbox_error?.code : "unknown_session";
    });
    return (await this.own?.session.sandboxFailure())?.code ?? (await Promise.all(codes)).find(Boolean);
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
      ...this.#hub.list().map(({ id, cwd, machine, browser, online }) => ({ id, cwd, machine, browser, online })),
    ];
  }
}
