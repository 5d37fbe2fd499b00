// Sessions on demand. The hub's records say which sessions live, and the cluster is made to follow them. Every end goes
// through `Hub.revoke`, whoever causes it.
import { Hono } from "hono";
import { settles, within } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { count } from "../../../base/text.ts";
import { parseArguments } from "../../../protocol/arguments.ts";
import type { CallContext, CallTool } from "../../../protocol/messages.ts";
import { jsonResult, type ToolResult } from "../../../protocol/results.ts";
import { randomSessionId } from "../../cli/random-id.ts";
import type { SignIns } from "../oauth/sign-ins.ts";
import { bearerOf, type Web } from "../requests.ts";
import type { Hub } from "../workers/hub.ts";
import { REPORT_PATH } from "../workers/wire.ts";
import { nameOf } from "./manifests.ts";
import type { SessionObjects } from "./objects.ts";
import { PodSession } from "./pod-session.ts";
import { checkSource, type Source } from "./repository.ts";
import type { PodSettings } from "./settings.ts";
import { awaitStart, tooSlow } from "./start.ts";
import type { PodStore } from "./store.ts";
import { Upkeep } from "./upkeep.ts";
import { type Report, reportSchema } from "./wire.ts";

const REMOVAL_WAIT_MS = 5000;
/** In these modes all callers are one sign-in, which has no record. */
const SHARED_SIGN_INS = ["token", "none"];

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
  readonly #removals = new WeakMap<PodSession, Promise<boolean>>();
  readonly #upkeep: Upkeep;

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
      if (record)
        Object.assign(this.#add(id, owner), { isHandedOut: true, cloningSince: record.cloning ? 0 : undefined });
      // The last hub stopped during create_session, so nobody has this id.
      else hub.revoke(id);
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
    session.end(
      this.#departure(id) ?? new PaddockError("session_closed", "The session was ended.", "Tell the person."),
    );
    if (session.isHandedOut) this.#removals.set(session, this.#remove(id));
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

  async #start(session: PodSession, token: string, source: Source, progress: CallContext["progress"]): Promise<void> {
    const { hub, objects, store, settings, hubUrl } = this.#parts;
    const deadline = performance.now() + settings.startMs;
    const creation = objects.create(session.id, { token, ...source }, session.ended);
    try {
      if (
        !(await within(
          settings.startMs,
          creation.then(() => true),
        ))
      )
        throw tooSlow();
      await awaitStart(session, { objects, hubUrl, deadline, progress });
      session.ended.throwIfAborted();
      store.save(session.id, session.cloningSince !== undefined);
      session.isHandedOut = true;
      session.touch();
    } catch (error) {
      hub.revoke(session.id);
      const removal = creation.catch(() => this.#upkeep.sweepSoon()).then(() => this.#remove(session.id));
      await settles(REMOVAL_WAIT_MS, removal);
      throw error;
    }
  }

  /** The tool create_session, for the sign-in `owner`. */
  async create(owner: string, input: Record<string, unknown>, { signal, progress }: CallContext): Promise<ToolResult> {
    const { hub, settings, cwd } = this.#parts;
    const source = parseArguments("create_session", input);
    checkSource(source, settings.repositoryHosts);
    // Nothing is awaited between this check and the session being counted, so the limits hold for concurrent calls.
    this.#checkRoom(owner);
    const id = randomSessionId();
    const token = hub.enrol({ id, cwd, machine: nameOf(id), browser: false }, owner);
    const session = this.#add(id, owner);

    // A client that has cancelled or gone would never learn the id.
    const abandon = (): void => hub.revoke(id);
    signal.addEventListener("abort", abandon);
    try {
      await this.#start(session, token, source, progress);
    } finally {
      signal.removeEventListener("abort", abandon);
    }
    const note =
      session.cloningSince === undefined ? undefined : "The clone is still running. Calls work once it is done.";
    return jsonResult({ session_id: id, note });
  }

  async #endByCall(session: PodSession, input: Record<string, unknown>): Promise<ToolResult> {
    parseArguments("end_session", input);
    this.#parts.hub.revoke(session.id);
    const isRemoved = await within(REMOVAL_WAIT_MS, this.#removals.get(session) ?? Promise.resolve(true));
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
    if (!session.isHandedOut) return session.end(PaddockError.from(report.error));
    const { message } = report.error;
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

  /** The sessions go on, for the next hub to find. */
  close(): void {
    this.#upkeep.close();
    this.#parts.store.close();
  }
}
