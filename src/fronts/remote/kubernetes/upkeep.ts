// What the hub does between calls: it ends sessions that have had their time, replaces lost pods, and removes orphans.
// A connected session proves that its pod runs, so the API server is asked only about the others, and for the sweep.
import type { V1Pod } from "@kubernetes/client-node";
import { messageOf } from "../../../base/errors.ts";
import type { SessionObjects } from "./objects.ts";
import type { PodSession } from "./pod-session.ts";
import { hasStopped, obstacleOf } from "./pod-status.ts";
import type { PodSettings } from "./settings.ts";

const ROUND_MS = 500;
const LONGEST_LOOK_GAP_MS = 10_000;
const LONGEST_SWEEP_GAP_MS = 60_000;

export interface UpkeepParts {
  sessions: ReadonlyMap<string, PodSession>;
  objects: SessionObjects;
  settings: PodSettings;
  hubUrl: string;
  /** Whether the session's record and its maker's sign-in still stand. */
  isWanted: (session: PodSession) => boolean;
  end: (session: PodSession, cause: string) => void;
  warn: (text: string) => void;
}

/** Gaps that double, up to a limit. */
class Schedule {
  readonly #longestMs: number;
  #gapMs = 0;
  #last = 0;

  constructor(longestMs: number) {
    this.#longestMs = longestMs;
  }

  reset(): void {
    this.#gapMs = 0;
  }

  /** Whether the next turn has come. It then counts as taken. */
  takeTurn(): boolean {
    if (performance.now() - this.#last < this.#gapMs) return false;
    this.#last = performance.now();
    this.#gapMs = Math.min(Math.max(2 * this.#gapMs, ROUND_MS), this.#longestMs);
    return true;
  }
}

export class Upkeep {
  readonly #parts: UpkeepParts;
  readonly #sweeps = new Schedule(LONGEST_SWEEP_GAP_MS);
  readonly #looks = new Schedule(LONGEST_LOOK_GAP_MS);
  readonly #running = new Set<string>();
  readonly #failing = new Set<string>();
  readonly #timer: NodeJS.Timeout;
  #away: PodSession[] = [];

  constructor(parts: UpkeepParts) {
    this.#parts = parts;
    this.#timer = setInterval(() => this.#round(), ROUND_MS).unref();
    this.#round();
  }

  /** For when something may have been left. A request that timed out can still land, so several sweeps follow. */
  sweepSoon(): void {
    this.#sweeps.reset();
  }

  #round(): void {
    void this.#run("end idle sessions", () => this.#expire());
    void this.#run("restore pods", () => this.#restore());
    void this.#run("remove what ended sessions left", () => this.#sweep());
  }

  /** Each task runs once at a time, and none waits for another. A failure is told once. */
  async #run(name: string, task: () => Promise<void>): Promise<void> {
    if (this.#running.has(name)) return;
    this.#running.add(name);
    try {
      await task();
      this.#failing.delete(name);
    } catch (error) {
      if (!this.#failing.has(name)) this.#parts.warn(`Cannot ${name} now, and will try again. ${messageOf(error)}`);
      this.#failing.add(name);
    } finally {
      this.#running.delete(name);
    }
  }

  #handedOut(): PodSession[] {
    return [...this.#parts.sessions.values()].filter(({ isHandedOut }) => isHandedOut);
  }

  async #expire(): Promise<void> {
    const { settings, end } = this.#parts;
    const checks = this.#handedOut().map(async (session) => {
      const cause = await session.expiry(settings);
      if (cause !== undefined) end(session, cause);
    });
    await Promise.all(checks);
  }

  async #sweep(): Promise<void> {
    const { sessions, objects, isWanted, end } = this.#parts;
    if (!this.#sweeps.takeTurn()) return;
    for (const session of this.#handedOut()) if (!isWanted(session)) end(session, "it or its sign-in was revoked");
    try {
      await objects.sweep((id) => sessions.has(id));
    } catch (error) {
      this.sweepSoon();
      throw error;
    }
  }

  async #restore(): Promise<void> {
    const away = this.#handedOut().filter(({ online }) => !online);
    if (away.some((session) => !this.#away.includes(session))) this.#looks.reset();
    this.#away = away;
    if (away.length === 0 || !this.#looks.takeTurn()) return;
    const pods = await this.#parts.objects.pods().catch((error: unknown) => {
      for (const session of away) session.trouble = messageOf(error);
      this.#looks.reset();
      throw error;
    });
    for (const session of away) {
      await this.#restoreOne(session, pods.get(session.id)).catch((error: unknown) => {
        const trouble = `Its pod cannot be made again yet. ${messageOf(error)}`;
        if (session.trouble !== trouble) this.#parts.warn(`Session ${session.id}: ${trouble}`);
        session.trouble = trouble;
      });
      // Its clean-up may have come before the new pod.
      if (session.ended.aborted) this.sweepSoon();
    }
  }

  async #restoreOne(session: PodSession, pod: V1Pod | undefined): Promise<void> {
    const { objects, hubUrl, end } = this.#parts;
    if (session.ended.aborted) return;
    if (pod && !hasStopped(pod)) {
      session.trouble = obstacleOf(pod, hubUrl).error.message;
      return;
    }
    if (pod) await objects.deletePod(session.id);
    else if (!(await objects.replacePod(session.id))) end(session, "its Secret was deleted from the cluster");
    session.trouble = "Its pod was lost, and a new one is starting.";
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
