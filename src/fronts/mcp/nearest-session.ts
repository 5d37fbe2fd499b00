// Which session a client in a given folder uses. That changes as sessions begin and end, and the agent is told.
import type { Socket } from "node:net";
import * as z from "zod";
import { Queue, within } from "../../base/async.ts";
import { sessionClosed } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import type { Registry, SessionRecord } from "../../boundary/authority/sockets/registry.ts";
import { callToolsOver } from "../../boundary/authority/sockets/tool-socket.ts";
import { isTooBroad } from "../../boundary/policy/resolve.ts";
import { isWithin } from "../../os/paths.ts";
import { valuesOf } from "../../protocol/arguments/aliases.ts";
import type { CallTool } from "../../protocol/messages.ts";
import { failureSchema, type ToolResult } from "../../protocol/results.ts";
import { isToolName } from "../../protocol/tools.ts";

// A session whose sandbox is slow to start answers late, and is live all the same.
const INFO_WAIT_MS = 5000;

const infoSchema = z.object({ jobs: z.array(z.unknown()).optional(), error: failureSchema.optional() });
type Info = z.output<typeof infoSchema>;

interface Link {
  record: SessionRecord;
  socket: Socket;
  callTool: CallTool;
  openCalls: number;
}

export interface NearestSessionOptions {
  /** A real path. */
  folder: string;
  home: string;
  registry: Registry;
  /** Opens a session in the folder, unless `join` finds one first. It calls `join` once the session is there. */
  open: (join: () => Promise<boolean>) => Promise<void>;
  /** Returns what else the agent should be told of a session that it has just begun to use. */
  onJoined: (record: SessionRecord) => string[];
}

const isOnDemand = ({ lifetime }: SessionRecord): boolean => lifetime === "on_demand";

/** The records of the sessions that hold `folder`: the nearest first, then the person's own, then the newest. */
export function sessionsHolding(folder: string, home: string, registry: Registry): SessionRecord[] {
  // A session in the home folder holds every project, and can write none.
  const holds = ({ cwd }: SessionRecord): boolean => (isTooBroad(cwd, home) ? cwd === folder : isWithin(folder, cwd));
  return registry
    .records()
    .filter(holds)
    .toSorted(
      (a, b) =>
        b.cwd.length - a.cwd.length ||
        Number(isOnDemand(a)) - Number(isOnDemand(b)) ||
        b.started.localeCompare(a.started),
    );
}

/** A second session of the person's in the same folder is for something else, and takes no client from the first. */
function replaces(other: SessionRecord, current: SessionRecord): boolean {
  if (other.cwd !== current.cwd) return other.cwd.length > current.cwd.length;
  return isOnDemand(current) && !isOnDemand(other);
}

function parseInfo(result: ToolResult | undefined): Info | undefined {
  const [block] = result?.content ?? [];
  return block?.type === "text" ? infoSchema.safeParse(parseJson(block.text)).data : undefined;
}

async function infoOf({ callTool }: Link): Promise<Info | undefined> {
  const context = { signal: new AbortController().signal, progress() {} };
  return parseInfo(await within(INFO_WAIT_MS, callTool("session_info", {}, context)));
}

/** The notes are a block of their own, since the first may be JSON or a file's exact text. */
function withNotes(result: ToolResult, notes: string[]): ToolResult {
  return { ...result, content: [...result.content, { type: "text", text: `[Paddock: ${notes.join(" ")}]` }] };
}

export class NearestSession {
  readonly #options: NearestSessionOptions;
  readonly #choices = new Queue();
  #link: Link | undefined;
  #untold: string[] = [];

  constructor(options: NearestSessionOptions) {
    this.#options = options;
  }

  #candidates(): SessionRecord[] {
    const { folder, home, registry } = this.#options;
    return sessionsHolding(folder, home, registry);
  }

  /** Undefined for a session that has crashed, or has begun to end. The connection keeps an on-demand session open. */
  async #connect(id: string): Promise<Link | undefined> {
    const found = await this.#options.registry.connect(id, "tool");
    if (!found) return undefined;
    const link = { ...found, callTool: callToolsOver(found.socket, found.record.toolSecret), openCalls: 0 };
    if ((await infoOf(link))?.error?.code !== "session_closed") return link;
    link.socket.destroy();
    return undefined;
  }

  #use(link: Link): void {
    const { id, cwd } = link.record;
    const { folder, onJoined } = this.#options;
    const old = this.#link;
    this.#link = link;
    this.#untold = onJoined(link.record);
    if (cwd !== folder) this.#untold.unshift(`Relative paths start at the session's folder, ${cwd}, not at ${folder}.`);
    if (!old) return;
    old.socket.destroy();
    this.#untold.unshift(`This call went to a new session, ${id}. It has none of the earlier jobs, grants or /tmp.`);
  }

  /** Uses the first of these sessions that is live. Resolves with whether there was one. */
  async #join(records: SessionRecord[]): Promise<boolean> {
    for (const { id } of records) {
      const link = await this.#connect(id);
      if (!link) continue;
      this.#use(link);
      return true;
    }
    return false;
  }

  /** Work that is under way is never left behind. */
  async #moveOn(current: Link): Promise<void> {
    if (current.openCalls > 0) return;
    const better = this.#candidates().filter((record) => replaces(record, current.record));
    if (better.length === 0) return;
    const jobs = (await infoOf(current))?.jobs ?? [];
    if (jobs.length === 0) await this.#join(better);
  }

  async #choose(namesJob: boolean): Promise<Link> {
    const current = this.#link;
    const join = (): Promise<boolean> => this.#join(this.#candidates());
    if (current?.socket.writable) {
      // A job's id means something only in the session that gave it, even once the job has ended.
      if (!namesJob) await this.#moveOn(current);
    } else if (!(await join())) {
      await this.#options.open(join);
    }
    if (!this.#link) throw sessionClosed();
    this.#link.openCalls++;
    return this.#link;
  }

  readonly callTool: CallTool = async (tool, input, context) => {
    const namesJob = isToolName(tool) && valuesOf(tool, input, "job_id").length > 0;
    const link = await this.#choices.run(() => this.#choose(namesJob));
    try {
      if (context.signal.aborted) return { content: [] };
      const result = await link.callTool(tool, input, context);
      if (result.isError && parseInfo(result)?.error?.code === "session_closed") {
        // A session takes a while to end, and the next call should not wait for that.
        link.socket.destroy();
        return withNotes(result, ["The next call goes to a new session."]);
      }
      if (this.#untold.length === 0 || context.signal.aborted) return result;
      return withNotes(result, this.#untold.splice(0));
    } finally {
      link.openCalls--;
    }
  };
}
