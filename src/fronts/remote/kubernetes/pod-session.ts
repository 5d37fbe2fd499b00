// One session in a pod, as its hub sees it: how far its start has come, and when it was last used.
import { deferred, settles, within } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { CALLER_GONE, type CallTool } from "../../../protocol/messages.ts";
import { errorResult, withNote } from "../../../protocol/results.ts";
import type { RemoteSession } from "../workers/remote-session.ts";
import type { PodSettings } from "./settings.ts";
import { idleTimeSchema, READ_IDLE_TIME } from "./wire.ts";

// A call that waited longer could then outlast its own 50 seconds.
const CLONE_WAIT_MS = 3000;
const IDLE_QUESTION_MS = 5000;

const stillCloning = (): PaddockError =>
  new PaddockError("io_error", "The session is still cloning its repository. Nothing was run.", "Try again shortly.");

export class PodSession {
  readonly id: string;
  readonly owner: string;
  readonly #remote: RemoteSession;
  readonly #ended = new AbortController();
  readonly #whenEnded = deferred();
  /** Whether its maker has been given its id. Until then, the call of create_session looks after it. */
  isHandedOut = false;
  cloningSince: number | undefined;
  /** Why its pod is away, when that is known. */
  trouble: string | undefined;
  #openCalls = 0;
  #lastCall = performance.now();
  #lastActive = performance.now();
  #lastOnline = performance.now();

  constructor(id: string, owner: string, remote: RemoteSession) {
    this.id = id;
    this.owner = owner;
    this.#remote = remote;
  }

  get online(): boolean {
    return this.#remote.online;
  }

  /** Its reason says why the session ended. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  end(reason: PaddockError): void {
    this.#ended.abort(reason);
    this.#whenEnded.resolve();
  }

  /** Starts the idle time anew. */
  touch(): void {
    this.#lastCall = performance.now();
    this.#lastActive = this.#lastCall;
  }

  /** Waits for that long, or until the session is online or has ended. */
  async pause(milliseconds: number): Promise<void> {
    await settles(milliseconds, Promise.race([this.#remote.connected, this.#whenEnded.promise]));
  }

  /** Wraps the session's tools, so that calls count as use and a failure names what keeps the pod away. */
  watch(callTool: CallTool): CallTool {
    return async (tool, input, context) => {
      this.#openCalls++;
      try {
        if (this.cloningSince !== undefined) await this.pause(CLONE_WAIT_MS);
        this.ended.throwIfAborted();
        if (this.cloningSince !== undefined) return errorResult(stillCloning());
        const result = await callTool(tool, input, context);
        return result.isError && !this.online && this.trouble ? withNote(result, this.trouble) : result;
      } finally {
        this.#openCalls--;
        this.touch();
      }
    };
  }

  /** The pod knows of jobs and requests. One that does not answer counts as busy. */
  async #askIdleTime(): Promise<number> {
    const caller = new AbortController();
    const call = this.#remote.callTool(READ_IDLE_TIME, {}, { signal: caller.signal, progress() {} });
    const [block] = (await within(IDLE_QUESTION_MS, call))?.content ?? [];
    caller.abort(CALLER_GONE);
    return block?.type === "text" ? (idleTimeSchema.safeParse(parseJson(block.text)).data?.idle_ms ?? 0) : 0;
  }

  /** Why the session has had its time, if it has. */
  async expiry({ idleMs, unattendedMs, cloneMs }: PodSettings): Promise<string | undefined> {
    const since = (time: number): number => performance.now() - time;
    if (this.online) this.#lastOnline = performance.now();
    if (this.cloningSince !== undefined)
      return since(this.cloningSince) > cloneMs ? `its clone took more than ${cloneMs / 1000} seconds` : undefined;
    if (this.#openCalls > 0 || since(this.#lastActive) < idleMs) return undefined;
    if (since(this.#lastCall) > unattendedMs) return `nobody called it for ${unattendedMs / 1000} seconds`;

    // Jobs go on while a connection is lost, so a short absence proves nothing.
    const idleFor = this.online ? await this.#askIdleTime() : since(this.#lastOnline);
    this.#lastActive = Math.max(this.#lastActive, performance.now() - idleFor);
    const isIdle = this.#openCalls === 0 && since(this.#lastActive) >= idleMs;
    return isIdle ? `it was idle for ${idleMs / 1000} seconds` : undefined;
  }
}
