// Notices who calls a session, for its timeline and for `paddock sessions`.
import { messageOf } from "../base/errors.ts";
import { type CallTool, type Client, clientName, DISMISS_CLIENT, READ_FOR_DOWNLOAD } from "../protocol/messages.ts";
import type { Timeline } from "./timeline.ts";

const MAX_NAMES = 20;
const MAX_REMEMBERED_IDS = 1000;

/** Paddock makes these itself, to see whether a session works or to serve a download. */
const OWN_CALLS = ["session_info", READ_FOR_DOWNLOAD];
/** An older front or hub does not say who calls. */
const UNKNOWN_CLIENT: Client = { id: "unknown", name: clientName(undefined) };

/** Wraps a session's tools. `save` is given the names of the first clients, each once, and may fail. */
export function noticeClients(callTool: CallTool, timeline: Timeline, save: (names: string[]) => void): CallTool {
  const ids = new Set<string>();
  const names = new Set<string>();
  let savedNames = 0;
  let isFailing = false;

  function meet(client: Client): void {
    const { id, name } = client;
    if (ids.size >= MAX_REMEMBERED_IDS) ids.clear();
    ids.add(id);
    const text = `first call from ${names.has(name) ? "another" : "the"} client "${name}"`;
    timeline.emit({ type: "notice", level: "info", text, client });
    if (names.size < MAX_NAMES) names.add(name);
  }

  /** A failure is told once, and each later call tries again. */
  function saveNames(): void {
    try {
      save([...names]);
      savedNames = names.size;
      isFailing = false;
    } catch (error) {
      if (!isFailing) timeline.warn(`The session's clients cannot be recorded: ${messageOf(error)}.`);
      isFailing = true;
    }
  }

  return (tool, input, context) => {
    if (tool === DISMISS_CLIENT) return callTool(tool, input, context);
    if (!context.client && OWN_CALLS.includes(tool)) return callTool(tool, input, context);
    const client = context.client ?? UNKNOWN_CLIENT;
    if (!ids.has(client.id)) meet(client);
    if (savedNames < names.size) saveNames();
    return callTool(tool, input, { ...context, client });
  };
}
