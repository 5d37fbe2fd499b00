// Why a pod has not joined, as far as its status tells.
import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { PaddockError } from "../../../base/errors.ts";

const PULL_FAILURES = [
  "ErrImagePull",
  "ImagePullBackOff",
  "InvalidImageName",
  "ErrImageNeverPull",
  "ImageInspectError",
];
const TELL_PERSON = "Tell the person who runs this server.";
const MAX_LOG_TAIL = 1000;

export interface Obstacle {
  error: PaddockError;
  /** Whether a new session should stop waiting. */
  isFinal: boolean;
}

function obstacle(isFinal: boolean, message: string, hint: string = TELL_PERSON): Obstacle {
  return { isFinal, error: new PaddockError("sandbox_setup_failed", message, hint) };
}

const detail = (...parts: (string | undefined)[]): string =>
  parts.flatMap((part) => part?.trim().slice(-MAX_LOG_TAIL) || []).join(": ");

/** An evicted pod stays in the API, and the kubelet never restarts it. */
export const hasStopped = ({ status }: V1Pod): boolean => status?.phase === "Failed" || status?.phase === "Succeeded";

function failureOfContainer({ name, image, state, lastState }: V1ContainerStatus): Obstacle | undefined {
  const { reason = "", message } = state?.waiting ?? {};
  if (PULL_FAILURES.includes(reason))
    return obstacle(true, `The image ${image} cannot be pulled: ${detail(reason, message)}`);
  const ended = state?.terminated ?? (state?.waiting && lastState?.terminated);
  if (ended && ended.exitCode !== 0)
    return obstacle(
      true,
      `The container ${name} crashed with status ${ended.exitCode}: ${detail(reason, ended.reason, ended.message)}`,
    );
  if (reason === "CrashLoopBackOff")
    return obstacle(true, `The container ${name} keeps ending: ${detail(reason, message)}`);
  return undefined;
}

export function obstacleOf(pod: V1Pod | undefined, hubUrl: string): Obstacle {
  if (!pod || pod.metadata?.deletionTimestamp) return obstacle(true, "The session's pod was deleted.");
  const { conditions = [], initContainerStatuses = [], containerStatuses = [], reason, message } = pod.status ?? {};
  const containers = [...initContainerStatuses, ...containerStatuses];
  const failure = containers.map(failureOfContainer).find(Boolean);
  if (failure) return failure;
  if (hasStopped(pod))
    return obstacle(true, `The session's pod has stopped: ${detail(pod.status?.phase, reason, message)}`);

  // Not final: a claim may be about to bind, or a node about to be added.
  const unplaced = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unplaced)
    return obstacle(
      false,
      `The pod cannot be scheduled: ${detail(unplaced.reason, unplaced.message)}`,
      "Try again later, or tell the person.",
    );
  const waiting = containers.find(({ state }) => state?.waiting)?.state?.waiting;
  if (waiting || pod.status?.phase !== "Running") {
    const hint = "A node may still be pulling the image or attaching the volume. Try again in a minute.";
    return obstacle(false, `The pod has not started: ${detail(waiting?.reason ?? "Pending", waiting?.message)}`, hint);
  }
  const hint = "Tell the person: PADDOCK_HUB_URL and the network policy must let pods reach the hub.";
  return obstacle(false, `The pod runs, but has not joined the hub at ${hubUrl}.`, hint);
}
