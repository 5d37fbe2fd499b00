// What a session and its credential proxy say to each other. Both are Paddock's own unconfined code.
import type { Credential } from "../../policy/credentials/credential.ts";
import type { RefUpdate } from "../../policy/credentials/git-push.ts";
import type { Endpoint, HostRules } from "../../policy/hosts.ts";
import type { Route } from "../route.ts";

export interface StandIn extends Pick<Credential, "name" | "hosts" | "allow" | "headers" | "isGitHub"> {
  standIn: string;
  /** Given only for a connection to one of its hosts, while it is granted. */
  token?: string;
}

/** It comes with the socket of a program in the sandbox. */
export interface ConnectionOrder {
  route: Route;
  /** The URL of the host's own proxy. */
  upstream: string | undefined;
  standIns: StandIn[];
}

export type Order =
  /** `roots` are the authorities that vouch for hosts. The reply has the session's own. */
  | { type: "start"; roots: string[] }
  /** `early` is what the session had read from the socket, in base64. */
  | ({ type: "connection"; early: string } & ConnectionOrder)
  /** The reply comes when every connection has been cut that has another token, or a route that the rules do not allow. */
  | { type: "enforce"; granted: string[]; rules: HostRules }
  | { type: "flush" };

/** A request that carried a stand-in. */
export interface Use extends Endpoint {
  name: string;
  method: string;
  /** Without the query, which may hold secrets of its own. */
  path: string;
  blocked?: string;
  repeats?: number;
}

/** A request that the person must allow by itself. */
export type Change = Use & ({ refs: RefUpdate[] } | { query: string; body: string; isWhole: boolean });

export type ToProxy = (Order & { id: number }) | { type: "answer"; id: number; refusal: string | undefined };

export type FromProxy =
  | { type: "reply"; id: number; certificate?: string }
  | { type: "used"; use: Use; needsGrant: boolean }
  | { type: "refused"; endpoint: Endpoint; cause: string }
  | { type: "confirm"; id: number; change: Change }
  | { type: "withdraw"; id: number };

/** The session, as the proxy's parts see it. */
export interface Reporter {
  used(use: Use, needsGrant?: boolean): void;
  refused(endpoint: Endpoint, cause: string): void;
  /** Resolves with why the change may not be made, if it may not. `gone` withdraws the question. */
  confirm(change: Change, gone: AbortSignal): Promise<string | undefined>;
}
