// How sessions are found: a record and two sockets each, in a folder that only this user can enter and that every
// sandbox hides. Files are named by a hash of the id, since a socket's path must be short.
import { once } from "node:events";
import { closeSync, openSync, readdirSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { errnoOf, PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { readSmallFile } from "../../../os/disk.ts";
import { ensureRuntimeFolder, shortHash, type Locations } from "../../../os/locations.ts";

const MAX_SOCKET_PATH = 100;
// The tool socket comes last, since it is the sign that a session is live.
export const SOCKETS = ["operator", "tool"] as const;
export type SocketName = (typeof SOCKETS)[number];

/** A `detached` session lasts until it is ended, and an `on_demand` one for as long as it is used. */
export type Lifetime = "detached" | "on_demand";

const recordSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  cwd: z.string(),
  pid: z.number(),
  started: z.string(),
  /** The operator socket's. */
  secret: z.string(),
  toolSecret: z.string(),
  browser: z.boolean().optional(),
  /** A `Lifetime`. Absent for a session that ends with the program that opened it. */
  lifetime: z.string().optional(),
  /** The state folder in which the session keeps its archive. */
  state: z.string().optional(),
});
export type SessionRecord = z.output<typeof recordSchema>;

/** Any user can make or open a named pipe. One cannot be taken beforehand, since its name comes from the secret. */
export function pipeNameOf({ secret }: Pick<SessionRecord, "secret">, socket: SocketName): string {
  return String.raw`\\.\pipe\paddock-${shortHash(secret)}-${socket}`;
}

const readSessionRecord = (path: string): SessionRecord | undefined =>
  recordSchema.safeParse(parseJson(readSmallFile(path)?.toString() ?? "")).data;

export class Registry {
  readonly #locations: Locations;

  constructor(locations: Locations) {
    this.#locations = locations;
    this.#folder();
  }

  /** It is checked on each use: once /tmp has been cleaned, another user could have made a folder of this name. */
  #folder(): string {
    return ensureRuntimeFolder(this.#locations);
  }

  fileOf(id: string, kind: SocketName | "json"): string {
    return join(this.#folder(), `${shortHash(id)}.${kind}`);
  }

  /** The file that is locked while a session is opened on demand in `folder`. */
  lockOf(folder: string): string {
    return join(this.#folder(), `${shortHash(folder)}.lock`);
  }

  /** The address is good until `use` has finished. */
  async withAddress<Result>(
    record: SessionRecord,
    socket: SocketName,
    use: (address: string) => Promise<Result>,
  ): Promise<Result> {
    if (process.platform === "win32") return use(pipeNameOf(record, socket));
    const path = this.fileOf(record.id, socket);
    if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return use(path);
    if (process.platform !== "linux") {
      throw new PaddockError("io_error", `${path} is too long for a socket.`, "Give PADDOCK_HOME a shorter path.");
    }
    const folder = openSync(dirname(path), "r");
    try {
      return await use(`/proc/self/fd/${folder}/${basename(path)}`);
    } finally {
      closeSync(folder);
    }
  }

  /** Undefined when no such session is live. */
  async connect(id: string, name: SocketName): Promise<{ socket: Socket; record: SessionRecord } | undefined> {
    const record = readSessionRecord(this.fileOf(id, "json"));
    if (!record) return undefined;
    try {
      return await this.withAddress(record, name, async (address) => {
        const socket = connect(address);
        await once(socket, "connect");
        return { socket, record };
      });
    } catch (error) {
      if (["ENOENT", "ECONNREFUSED", "ECONNRESET"].includes(errnoOf(error) ?? "")) return undefined;
      throw error;
    }
  }

  /** Those of crashed sessions too. */
  records(): SessionRecord[] {
    const folder = this.#folder();
    return readdirSync(folder)
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => readSessionRecord(join(folder, name)) ?? []);
  }

  async isLive(id: string): Promise<boolean> {
    const found = await this.connect(id, "tool");
    found?.socket.destroy();
    return found !== undefined;
  }

  /** The live sessions, oldest first. */
  async list(): Promise<SessionRecord[]> {
    const live = await Promise.all(
      this.records().map(async (record) => ((await this.isLive(record.id)) ? [record] : [])),
    );
    return live.flat().toSorted((a, b) => a.started.localeCompare(b.started));
  }
}
