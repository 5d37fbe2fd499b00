// Folds a session's events into its state. A joined machine could send any number, so each list is bounded.
import { MAX_OPEN_REQUESTS, MAX_RUNNING_JOBS } from "../../../base/limits.ts";
import { clip } from "../../../base/text.ts";
import type { TimelineEvent } from "../../../protocol/events.ts";
import type { LiveState } from "./wire.ts";

const MAX_CLIENTS = 20;
const MAX_LABEL_LENGTH = 300;
// Processes that leave their job are listed beside those that calls started.
const MAX_JOBS = 2 * MAX_RUNNING_JOBS;

export function emptyState(epoch: number): LiveState {
  return {
    epoch,
    started: "",
    isWatchOnly: false,
    isOlder: false,
    mode: "ask",
    requests: [],
    lostRequests: [],
    jobs: [],
    clients: [],
  };
}

function withItem<Item>(items: Item[], item: Item, limit: number): Item[] {
  return [...items, item].slice(-limit);
}

/** The fields that the event changes. Undefined when it tells nothing of the state. */
export function changeOf(state: LiveState, event: TimelineEvent): Partial<LiveState> | undefined {
  const { requests, lostRequests, jobs, clients } = state;
  switch (event.type) {
    case "session_started":
      return { started: event.time };
    case "sandbox_ready":
      return { sandbox: { backend: event.backend, gaps: event.gaps }, failure: undefined };
    case "sandbox_failed":
      return { sandbox: undefined, failure: event.error };
    case "mode_changed":
      return { mode: event.mode };
    case "approval_requested":
      return { requests: withItem(requests, event, MAX_OPEN_REQUESTS) };
    case "approval_resolved":
      return { requests: requests.filter(({ approval_id }) => approval_id !== event.approval_id) };
    case "command_started": {
      const label = clip(event.label, MAX_LABEL_LENGTH);
      const { job_id: id, time: started, sandboxed: isSandboxed, client } = event;
      const job = { id, label, started, isSandboxed, isBackground: false, client };
      return { jobs: withItem(jobs, job, MAX_JOBS) };
    }
    case "command_finished":
    case "command_failed":
    case "background_finished":
      if (event.type === "command_finished" && event.background)
        return { jobs: jobs.map((job) => (job.id === event.job_id ? { ...job, isBackground: true } : job)) };
      return { jobs: jobs.filter(({ id }) => id !== event.job_id) };
    case "notice": {
      const { client, lost_request: id, time, text } = event;
      if (id !== undefined) return { lostRequests: withItem(lostRequests, { id, time, text }, MAX_OPEN_REQUESTS) };
      if (!client) return undefined;
      const others = clients.filter((other) => other.id !== client.id);
      return { clients: withItem(others, client, MAX_CLIENTS) };
    }
    default:
      return undefined;
  }
}
