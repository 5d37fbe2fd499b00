// What the console's page and its server exchange. Text in it is raw, and the page makes it safe to show.
import type { Failure } from "../../../base/errors.ts";
import type { EventOf, Mode, TimelineEvent } from "../../../protocol/events.ts";
import type { Call, Client } from "../../../protocol/messages.ts";

export type Request = EventOf<"approval_requested">;

export interface RunningJob {
  id: string;
  label: string;
  started: string;
  isSandboxed: boolean;
  isBackground: boolean;
  client?: Client;
}

/** What is known of a session through one connection to it. */
export interface LiveState {
  /** Each connection has another. */
  epoch: number;
  /** When its process began. Job ids start again with each. */
  started: string;
  /** Its machine has not let the hub decide. */
  isWatchOnly: boolean;
  /** It runs a Paddock that does not know whose jobs and requests are whose. */
  isOlder: boolean;
  mode: Mode;
  sandbox?: { backend: string; gaps: string[] };
  failure?: Failure;
  requests: Request[];
  lostRequests: { id: string; time: string; text: string }[];
  jobs: RunningJob[];
  clients: Client[];
}

export interface SessionSummary {
  id: string;
  cwd: string;
  /** A joined session's. */
  machine?: string;
  /** For a session on Kubernetes, the id of the sign-in that made it. */
  owner?: string;
  /** The server ends with it. */
  isOwn: boolean;
  /** Absent while it is offline. */
  live?: LiveState;
}

export interface ServerSummary {
  links: { id: string; path: string; size: number; expires: string; session: string }[];
  /** `client` is how sessions know the sign-in. */
  signIns: { id: string; client: Client; created: string }[];
  /** The invitation that this login made last, for as long as it works. */
  invitation?: string;
}

export type ToPage =
  /** The first one is complete. Later ones hold what changed, and are sent empty as a heartbeat. */
  | { type: "state"; sessions: SessionSummary[]; gone: string[]; server?: ServerSummary }
  | { type: "events"; key: number; events: TimelineEvent[] }
  | { type: "outcome"; id: number; value?: unknown; error?: Failure };

export type FromPage =
  /** Follows one session's timeline in place of the last, or none. `key` comes back with its events. */
  { type: "follow"; key: number; session?: string } | { type: "call"; id: number; session: string; call: Call };

/** `POST /console/action` */
export interface Action {
  action: "revoke_download" | "revoke_worker" | "revoke_client" | "invite" | "log_out";
  id?: string;
}
