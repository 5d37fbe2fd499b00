import * as z from "zod";
import { randomToken } from "../../../base/secrets.ts";
import type { Locations } from "../../../os/locations.ts";
import { Records } from "../records.ts";

export const INVITE_MINUTES = 15;

/** One-time tokens for joining. They are files, so `paddock invite` needs no line to the server. */
export class Invites {
  readonly #invites: Records<{ version: 1; expires: number }>;
  readonly #servers: Records<{ version: 1; expires: number; url: string }>;

  constructor(locations: Locations) {
    const record = z.object({ version: z.literal(1), expires: z.number() });
    this.#invites = new Records(locations, "invites", record);
    this.#servers = new Records(locations, "servers", record.extend({ url: z.string() }));
  }

  announceServer(port: number, url: string): void {
    this.#servers.set(String(port), { version: 1, expires: Number.MAX_SAFE_INTEGER, url });
  }

  urlOfServer(port: number): string | undefined {
    return this.#servers.get(String(port))?.url;
  }

  create(baseUrl: string): string {
    const token = randomToken();
    // Reading them all drops the expired ones.
    this.#invites.all();
    this.#invites.set(token, { version: 1, expires: Date.now() + INVITE_MINUTES * 60_000 });
    return `${baseUrl}/join/${token}`;
  }

  isOpen(token: string): boolean {
    return this.#invites.get(token) !== undefined;
  }

  use(token: string): boolean {
    return this.isOpen(token) && this.#invites.delete(token);
  }
}
