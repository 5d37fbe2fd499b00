// Tells each joined machine that a client was revoked. The news is stored until the machine has answered, since the hub
// may restart while the machine is away.
import * as z from "zod";
import { messageOf } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import type { Locations } from "../../../os/locations.ts";
import { type Client, clientSchema, DISMISS_CLIENT } from "../../../protocol/messages.ts";
import type { ToolResult } from "../../../protocol/results.ts";
import { Records } from "../records.ts";
import { ABSENCE_MS, type Hub } from "./hub.ts";

const dismissalSchema = z.object({
  version: z.literal(1),
  expires: z.number(),
  client: clientSchema,
  /** The sessions that have not answered yet. */
  untold: z.array(z.string()),
});
type Dismissal = z.output<typeof dismissalSchema>;

const lostSchema = z.object({ error: z.object({ code: z.enum(["io_error", "session_closed"]) }) });

function isLost({ content: [block] }: ToolResult): boolean {
  return block?.type !== "text" || lostSchema.safeParse(parseJson(block.text)).success;
}

export class Dismissals {
  readonly #records: Records<Dismissal>;
  readonly #hub: Hub;
  readonly #warn: (text: string) => void;

  constructor(locations: Locations, hub: Hub, warn: (text: string) => void) {
    this.#records = new Records(locations, "dismissals", dismissalSchema);
    this.#hub = hub;
    this.#warn = warn;
    hub.on("connected", (id) => this.#catchUp(id));
  }

  add(client: Client): void {
    const workers = this.#hub.list();
    const untold = workers.map(({ id }) => id);
    this.#save({ version: 1, expires: Date.now() + ABSENCE_MS, client, untold });
    for (const { id, online } of workers) if (online) this.#catchUp(id);
  }

  #save(dismissal: Dismissal): void {
    if (dismissal.untold.length > 0) this.#records.set(dismissal.client.id, dismissal);
    else this.#records.delete(dismissal.client.id);
  }

  #catchUp(id: string): void {
    this.#tell(id).catch((error: unknown) => {
      this.#warn(`Session ${id} was not told of a revoked client: ${messageOf(error)}`);
    });
  }

  async #tell(id: string): Promise<void> {
    const due = this.#records.all().filter(({ untold }) => untold.includes(id));
    for (const { client } of due) {
      const context = { client, signal: new AbortController().signal, progress() {} };
      const result = await this.#hub.find(id)?.callTool(DISMISS_CLIENT, {}, context);
      // The machine's next connection tries again.
      if (!result || isLost(result)) return;
      const stored = this.#records.get(client.id);
      if (stored) this.#save({ ...stored, untold: stored.untold.filter((other) => other !== id) });
    }
  }
}
