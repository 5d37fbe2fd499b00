// The start of a new session, from its first object until it can be handed out.
import { within } from "../../../base/async.ts";
import { PaddockError } from "../../../base/errors.ts";
import type { SessionObjects } from "./objects.ts";
import type { PodSession } from "./pod-session.ts";
import { obstacleOf } from "./pod-status.ts";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;

export interface StartOptions {
  objects: SessionObjects;
  hubUrl: string;
  /** On the clock of `performance.now()`. */
  deadline: number;
  progress: (message: string) => void;
}

export const tooSlow = (): PaddockError =>
  new PaddockError("io_error", "The Kubernetes API server did not answer in time.", "Try again later.");

/**
 * Resolves when the pod has joined, or is still cloning at the deadline. Otherwise it rejects with the last known cause.
 * The pod's own reports arrive through `session`.
 */
export async function awaitStart(
  session: PodSession,
  { objects, hubUrl, deadline, progress }: StartOptions,
): Promise<void> {
  const timeLeft = (): number => Math.max(0, deadline - performance.now());
  let cause: unknown = tooSlow();
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    await session.pause(Math.min(pause, timeLeft()));
    session.ended.throwIfAborted();
    if (session.online) return;
    if (timeLeft() === 0) break;
    progress(session.cloningSince === undefined ? "starting the pod" : "cloning the repository");

    // The pod may well start while the API server is away.
    const pods = await within(timeLeft(), objects.pods(session.id)).catch((error: unknown) => void (cause = error));
    session.ended.throwIfAborted();
    if (!pods) continue;
    const { error, isFinal } = obstacleOf(pods.get(session.id), hubUrl);
    if (isFinal) throw error;
    cause = error;
  }
  if (session.cloningSince === undefined) throw cause;
}
