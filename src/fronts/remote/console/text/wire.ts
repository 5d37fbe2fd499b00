// The console as text, at `/console/state` and `/console/live`. The page uses neither, and programs may.
// All text in it is safe to show as text.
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
