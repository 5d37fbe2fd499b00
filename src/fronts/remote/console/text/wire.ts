// What the console's page and its server exchange. All text in it is safe to show as text.
import type { Line } from "../../../screen/style.ts";

export interface Item {
  title: string;
  detail: string;
  id: string;
}

/** `GET /console/state` */
export interface ServerState {
  sessions: (Item & { worker: boolean })[];
  downloads: Item[];
  clients: Item[];
}

export interface Action {
  action: "revoke_download" | "revoke_worker" | "revoke_client" | "invite" | "log_out";
  id?: string;
}

/** `command` is the line that stops or revokes it. */
export interface Control {
  title: string;
  command: string;
  output?: Line[];
}

/** Sent over a session's WebSocket whenever something has changed. */
export interface Frame {
  lines: Line[];
  mode: string;
  jobs: Control[];
  grants: Control[];
  request?: { id: string; kind: string; lines: Line[]; waiting: number };
}

/** What a person would type on the terminal's screen. An answer names its request. */
export interface Typed {
  line: string;
  approval_id?: string;
}
