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
import { type Offer, offerSchema } from "./wire.ts";

/** A machine that stays away for longer is forgotten. */
export const ABSENCE_MS = 30 * 86_400_000;
const DEPARTURE_MS = 7 * 86_400_000;

const workerSchema = offerSchema.extend({
  version: z.literal(1),
  token_hash: z.string(),
  expires: z.number(),
  /** The sign-in that made a session in a pod. No other may use it. */
  owner: z.string().optional(),
});
export type WorkerRecord = z.output<typeof workerSchema>;
const departureSchema = z.object({
  version: z.literal(1),
  expires: z.number(),
  owner: z.string().optional(),
  cause: z.string().optional(),
});

/** A pod's session ends only by being revoked, since its objects must be removed with it. */
const expiryFor = (owner: string | undefined): number =>
  owner === undefined ? Date.now() + ABSENCE_MS : Number.MAX_SAFE_INTEGER;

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

  /** Drops a session and leaves no trace, as suits one whose id nobody was given. Returns whether it had a record. */
  discard(id: string): boolean {
    const wasJoined = this.#records.delete(id);
    this.#sessions.get(id)?.close(true);
    this.#sessions.delete(id);
    return wasJoined;
  }

  /** `cause` is for an end that the session's agent would not expect. */
  revoke(id: string, cause?: string): void {
    const owner = this.#records.get(id)?.owner;
    if (!this.discard(id)) return;
    // Reading them all drops the expired ones.
    this.#departures.all();
    this.#departures.set(id, { version: 1, expires: Date.now() + DEPARTURE_MS, owner, cause });
    this.emit("revoked", id);
  }

  /** Whether a session of that id was revoked, or left, not long ago. */
  hasDeparted(id: string): boolean {
    return this.#departures.get(id) !== undefined;
  }

  causeOfDeparture(id: string): string | undefined {
    return this.#departures.get(id)?.cause;
  }

  /** Also of a session that has departed. */
  ownerOf(id: string): string | undefined {
    return (this.#records.get(id) ?? this.#departures.get(id))?.owner;
  }

  /** Records a session, and returns its token: its id, a colon and a secret. */
  enrol(offer: Offer, owner?: string): string {
    const token = `${offer.id}:${randomToken()}`;
    this.#records.set(offer.id, {
      version: 1,
      ...offer,
      token_hash: digestOf(token),
      expires: expiryFor(owner),
      owner,
    });
    return token;
  }

  update(id: string, cwd: string, browser: boolean): void {
    const record = this.#records.get(id);
    if (record) this.#records.set(id, { ...record, cwd, browser });
  }

  recordFor(token: string): WorkerRecord | undefined {
    const record = this.#records.get(token.replace(/:.*/s, ""));
    return record && isSecret(digestOf(token), record.token_hash) ? record : undefined;
  }

  /** For a good token, the function that takes its connection. */
  admit(token: string, run: string | undefined): ((socket: WebSocket) => void) | undefined {
    const record = this.recordFor(token);
    if (!record) return undefined;
    this.#records.set(record.id, { ...record, expires: expiryFor(record.owner) });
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
      return context.json({ token: this.enrol(offer) }, 201);
    });
    return app;
  }

  close(): void {
    for (const session of this.#sessions.values()) session.close(false);
  }
}
