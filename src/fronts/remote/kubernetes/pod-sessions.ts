// Sessions on demand. The hub's records say which sessions live, and the cluster is made to follow them. A session ends
// through `Hub.revoke`, whoever causes that.
import { Hono } from "hono";
import { settles, within } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { count } from "../../../base/text.ts";
import { parseArguments } from "../../../protocol/arguments.ts";
import type { CallContext, CallTool } from "../../../protocol/messages.ts";
import { jsonResult, type ToolResult } from "../../../protocol/results.ts";
import { randomSessionId } from "../../../session/random-id.ts";
import type { SignIns } from "../oauth/sign-ins.ts";
import { bearerOf, type Web } from "../requests.ts";
import type { Hub } from "../workers/hub.ts";
import { REPORT_PATH } from "../workers/wire.ts";
import { nameOf } from "./manifests.ts";
import type { SessionObjects } from "./objects.ts";
import { PodSession } from "./pod-session.ts";
import { checkSource } from "./repository.ts";
import type { PodSettings } from "./settings.ts";
import { awaitStart, tooSlow } from "./start.ts";
import type { PodStore } from "./store.ts";
import { Upkeep } from "./upkeep.ts";
import { type Report, reportSchema, type SecretValues } from "./wire.ts";

/** In these modes all callers are one sign-in, which has no record. */
const SHARED_SIGN_INS = ["token", "none"];

/** The objects of an ended session count against the quota until Kubernetes has finished with them. */
const RELEASE_MS = 20_000;

const closed = (message: string): PaddockError => new PaddockError("session_closed", message, "Tell the person.");

export interface PodSessionsParts {
  hub: Hub;
  signIns: SignIns;
  objects: SessionObjects;
  store: PodStore;
  settings: PodSettings;
  hubUrl: string;
  /** Where a session works, until its pod says so. */
  cwd: string;
  warn: (text: string) => void;
}

export class PodSessions {
  readonly #parts: PodSessionsParts;
  readonly #sessions = new Map<string, PodSession>();
  /** The starts and the removals that are under way, by session. */
  readonly #starts = new Map<string, Promise<void>>();
  readonly #removals = new Map<string, Promise<boolean>>();
  readonly #upkeep: Upkeep;
  #lastEnd = -Infinity;

  constructor(parts: PodSessionsParts) {
    const { hub, signIns } = parts;
    this.#parts = parts;
    hub.on("revoked", (id) => this.#forget(id));
    hub.on("connected", (id) => this.#joined(id));
    signIns.on("revoked", ({ id }) => this.#madeBy(id).forEach((session) => hub.revoke(session.id)));
    this.#recover();
    this.#upkeep = new Upkeep({
      ...parts,
      sessions: this.#sessions,
      isWanted: ({ id, owner }) => !hub.hasDeparted(id) && this.#isSignedIn(owner),
      end: (session, cause) => this.#end(session, cause),
    });
  }

  #recover(): void {
    const { hub, store } = this.#parts;
    const stored = new Map(store.all().map((record) => [record.id, record]));
    for (const { id, owner } of hub.list()) {
      if (owner === undefined) continue;
      const record = stored.get(id);
      if (!record) {
        // The last hub stopped during create_session, so nobody has this id.
        hub.discard(id);
        continue;
      }
      const session = this.#add(id, owner);
      session.isHandedOut = true;
      if (record.cloning) session.cloningSince = performance.now();
    }
    for (const id of stored.keys()) if (!this.#sessions.has(id)) store.delete(id);
  }

  #add(id: string, owner: string): PodSession {
    const remote = this.#parts.hub.find(id);
    if (!remote) throw new Error(`The record of the session ${id} has gone.`);
    const session = new PodSession(id, owner, remote);
    this.#sessions.set(id, session);
    return session;
  }

  #isSignedIn(owner: string): boolean {
    return SHARED_SIGN_INS.includes(owner) || this.#parts.signIns.has(owner);
  }

  #madeBy(owner: string): PodSession[] {
    return [...this.#sessions.values()].filter((session) => session.owner === owner);
  }

  #joined(id: string): void {
    const session = this.#sessions.get(id);
    if (!session) return;
    session.trouble = undefined;
    if (session.cloningSince === undefined) return;
    session.cloningSince = undefined;
    session.touch();
    if (session.isHandedOut) this.#parts.store.save(id, false);
  }

  /** `cause` is kept for the maker's next call. */
  #end(session: PodSession, cause: string): void {
    if (session.ended.aborted) return;
    this.#parts.warn(`Session ${session.id} has ended: ${cause}.`);
    this.#parts.hub.revoke(session.id, cause);
    // The hub tells of no revoke if another process has removed the record.
    this.#forget(session.id);
  }

  #forget(id: string): void {
    const session = this.#sessions.get(id);
    if (!session) return;
    this.#sessions.delete(id);
    this.#parts.store.delete(id);
    session.end(this.#departure(id) ?? closed("The session was ended."));
    if (!session.isHandedOut) return;
    this.#lastEnd = performance.now();
    const removal = this.#remove(id).finally(() => this.#removals.delete(id));
    this.#removals.set(id, removal);
  }

  #departure(id: string): PaddockError | undefined {
    const cause = this.#parts.hub.causeOfDeparture(id);
    if (cause === undefined) return undefined;
    const message = `There is no live session ${JSON.stringify(id)}: ${cause}.`;
    return new PaddockError("unknown_session", message, "Its files are deleted. create_session makes a new one.");
  }

  /** Resolves with whether that has worked. If not, the sweep takes over. */
  async #remove(id: string): Promise<boolean> {
    try {
      await this.#parts.objects.remove(id);
      return true;
    } catch {
      this.#upkeep.sweepSoon();
      return false;
    }
  }

  #checkRoom(owner: string): void {
    const { maxPerSignIn, maxSessions } = this.#parts.settings;
    const own = this.#madeBy(owner).map(({ id }) => id);
    const hint = own.length > 0 ? `end_session makes room. Yours are ${own.join(", ")}.` : "Try again later.";
    if (own.length >= maxPerSignIn)
      throw new PaddockError("limit_exceeded", `A sign-in can have ${count(maxPerSignIn, "session")} at a time.`, hint);
    if (this.#sessions.size >= maxSessions)
      throw new PaddockError(
        "limit_exceeded",
        `This server can have ${count(maxSessions, "session")} at a time.`,
        hint,
      );
  }

  /** If this fails, the session is gone, and so are its objects unless the API server is away. */
  async #start(session: PodSession, values: SecretValues, progress: CallContext["progress"]): Promise<void> {
    const { hub, objects, store, settings, hubUrl } = this.#parts;
    const { id, ended } = session;
    const deadline = performance.now() + settings.startMs;
    const roomBy = Math.min(this.#lastEnd + RELEASE_MS, deadline - settings.startMs / 2);
    const creation = objects.create(id, values, roomBy, ended);
    try {
      if (!(await settles(settings.startMs, creation))) throw tooSlow();
      await creation;
      await awaitStart(session, { objects, hubUrl, deadline, progress });
      ended.throwIfAborted();
      store.save(id, session.cloningSince !== undefined);
      session.isHandedOut = true;
      session.touch();
    } catch (error) {
      hub.discard(id);
      this.#forget(id);
      const removal = creation.catch(() => this.#upkeep.sweepSoon()).then(() => this.#remove(id));
      await settles(settings.removalMs, removal);
      throw error;
    }
  }

  /** The tool create_session, for the sign-in `owner`. */
  async create(owner: string, input: Record<string, unknown>, { signal, progress }: CallContext): Promise<ToolResult> {
    const { hub, settings, cwd } = this.#parts;
    const source = parseArguments("create_session", input);
    checkSource(source, settings.repositoryHosts);
    if (!this.#isSignedIn(owner)) throw closed("This sign-in has been revoked.");
    // Nothing is awaited between this check and the session being counted, so the limits hold for concurrent calls.
    this.#checkRoom(owner);
    const id = randomSessionId();
    const token = hub.enrol({ id, cwd, machine: nameOf(id), browser: false }, owner);
    const session = this.#add(id, owner);

    // A client that has cancelled or gone would never learn the id.
    const abandon = (): void => session.end(closed("The call was cancelled."));
    signal.addEventListener("abort", abandon);
    const start = this.#start(session, { token, ...source }, progress);
    this.#starts.set(id, start);
    try {
      await start;
    } finally {
      this.#starts.delete(id);
      signal.removeEventListener("abort", abandon);
    }
    const note =
      session.cloningSince === undefined ? undefined : "The clone is still running. Calls work once it is done.";
    return jsonResult({ session_id: id, note });
  }

  async #endByCall(session: PodSession, input: Record<string, unknown>): Promise<ToolResult> {
    parseArguments("end_session", input);
    const { hub, settings } = this.#parts;
    hub.revoke(session.id, "end_session has ended it");
    this.#forget(session.id);
    const isRemoved = await within(settings.removalMs, this.#removals.get(session.id) ?? Promise.resolve(true));
    const note = isRemoved
      ? undefined
      : "The Kubernetes API server has not confirmed the clean-up. The hub keeps trying.";
    return jsonResult({ session_id: session.id, status: "ended", note });
  }

  /** Wraps the tools of a session that the caller may use. One that is not in a pod keeps its own. */
  toolsOf(id: string, callTool: CallTool): CallTool {
    const session = this.#sessions.get(id);
    if (!session) {
      const departure = this.#departure(id);
      return departure ? () => Promise.reject(departure) : callTool;
    }
    const watched = session.watch(callTool);
    return (tool, input, context) =>
      tool === "end_session" ? this.#endByCall(session, input) : watched(tool, input, context);
  }

  #take(session: PodSession, report: Report): void {
    if (report.state === "ready") return this.#parts.hub.update(session.id, report.cwd, report.browser);
    if (report.state === "cloning") return void (session.cloningSince ??= performance.now());
    const { code, message } = report.error;
    // The call's arguments have been checked, so a bad one here is the template's.
    if (!session.isHandedOut && code === "invalid_argument")
      return session.end(new PaddockError("sandbox_setup_failed", message, "Tell the person who runs this server."));
    if (!session.isHandedOut) return session.end(PaddockError.from(report.error));
    if (session.cloningSince !== undefined)
      return this.#end(session, `its start failed. ${message.replace(/\.$/, "")}`);
    // Its files are worth keeping, and the kubelet will try again.
    session.trouble = message;
  }

  routes(): Hono<Web> {
    return new Hono<Web>().post(REPORT_PATH, async (context) => {
      const report = reportSchema.safeParse(parseJson(await context.req.text())).data;
      const record = this.#parts.hub.recordFor(bearerOf(context.env.incoming) ?? "");
      const session = record && this.#sessions.get(record.id);
      if (!session) return context.text("That token is of no session here.\n", 401);
      if (!report) return context.text("The report is malformed.\n", 400);
      this.#take(session, report);
      return context.body(null, 204);
    });
  }

  /** Sessions that have been handed out go on, for the next hub to find. */
  async close(): Promise<void> {
    this.#upkeep.close();
    for (const session of this.#sessions.values())
      if (!session.isHandedOut) session.end(closed("The server is stopping."));
    await settles(
      this.#parts.settings.removalMs,
      Promise.allSettled([...this.#starts.values(), ...this.#removals.values()]),
    );
    this.#parts.store.close();
  }
}
