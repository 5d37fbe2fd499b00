import { EventEmitter } from "node:events";
import { Hono } from "hono";
import type { WebSocket } from "ws";
import * as z from "zod";
import { parseJson } from "../../../base/json.ts";
import { digestOf, isSecret, randomToken } from "../../../base/secrets.ts";
import type { Locations } from "../../../os/locations.ts";
import { Records } from "../records.ts";
import type { Site, Web } from "../requests.ts";
import { Invites } from "./invites.ts";
import { RemoteSession } from "./remote-session.ts";
import { offerSchema } from "./wire.ts";

const ABSENCE_MS = 30 * 86_400_000;
const DEPARTURE_MS = 7 * 86_400_000;

const workerSchema = offerSchema.extend({ version: z.literal(1), token_hash: z.string(), expires: z.number() });
export type WorkerRecord = z.output<typeof workerSchema>;
const departureSchema = z.object({ version: z.literal(1), expires: z.number() });

/** The sessions on other machines that have joined this server. */
export class Hub extends EventEmitter<{ connected: [id: string]; revoked: [id: string] }> {
  readonly invites: Invites;
  readonly #records: Records<WorkerRecord>;
  readonly #departures: Records<z.output<typeof departureSchema>>;
  readonly #sessions = new Map<string, RemoteSession>();

  constructor(locations: Locations) {
    super();
    this.invites = new Invites(locations);
    this.#departures = new Records(locations, "departures", departureSchema);
    this.#records = new Records(locations, "workers", workerSchema);
  }

  find(id: string): RemoteSession | undefined {
    if (!this.#sessions.has(id) && this.#records.get(id)) this.#sessions.set(id, new RemoteSession());
    return this.#sessions.get(id);
  }

  list(): (WorkerRecord & { online: boolean })[] {
    return this.#records.all().map((record) => ({ ...record, online: this.#sessions.get(record.id)?.online === true }));
  }

  revoke(id: string): void {
    const wasJoined = this.#records.delete(id);
    this.#sessions.get(id)?.close(true);
    this.#sessions.delete(id);
    if (!wasJoined) return;
    this.emit("revoked", id);
    // Reading them all drops the expired ones.
    this.#departures.all();
    this.#departures.set(id, { version: 1, expires: Date.now() + DEPARTURE_MS });
  }

  /** Whether a session of that id was revoked, or left, not long ago. */
  hasDeparted(id: string): boolean {
    return this.#departures.get(id) !== undefined;
  }

  /** For a good token, the function that takes its connection. A token is its session's id, a colon and a secret. */
  admit(token: string, run: string | undefined): ((socket: WebSocket) => void) | undefined {
    const record = this.#records.get(token.replace(/:.*/s, ""));
    if (!record || !isSecret(digestOf(token), record.token_hash)) return undefined;
    this.#records.set(record.id, { ...record, expires: Date.now() + ABSENCE_MS });
    return (socket) => {
      this.find(record.id)?.attach(socket, run, () => this.revoke(record.id));
      this.emit("connected", record.id);
    };
  }

  routes(site: Site, isTaken: (id: string) => boolean): Hono<Web> {
    const app = new Hono<Web>();
    const gone = "This link is unknown, used or expired. The console, or `paddock invite`, makes a new one.\n";
    // A chat's link preview must not use it up.
    app.get("/join/:token", (context) => {
      const token = context.req.param("token");
      return this.invites.isOpen(token)
        ? context.text(
            `In the project on the other machine, run:\n\npaddock join ${site.baseUrl(context)}/join/${token}\n`,
          )
        : context.text(gone, 404);
    });
    app.post("/join/:token", async (context) => {
      const offer = offerSchema.safeParse(parseJson(await context.req.text())).data;
      if (!this.invites.isOpen(context.req.param("token"))) return context.text(gone, 404);
      if (!offer) return context.text("The offer is malformed.\n", 400);
      if (isTaken(offer.id) || this.#records.get(offer.id))
        return context.text("That session id is taken here.\n", 409);
      if (!this.invites.use(context.req.param("token"))) return context.text(gone, 404);
      const token = `${offer.id}:${randomToken()}`;
      this.#records.set(offer.id, {
        version: 1,
        ...offer,
        token_hash: digestOf(token),
        expires: Date.now() + ABSENCE_MS,
      });
      return context.json({ token }, 201);
    });
    return app;
  }

  close(): void {
    for (const session of this.#sessions.values()) session.close(false);
  }
}
