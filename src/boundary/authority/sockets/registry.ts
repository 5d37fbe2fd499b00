// How sessions are found: a record and two sockets each, in a folder that only this user can enter and that every
// sandbox hides. Files are named by a hash of the id, since a socket's path must be short.
import { once } from "node:events";
import { closeSync, constants, fstatSync, ftruncateSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { join } from "node:path";
import * as z from "zod";
import { errnoOf, PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { randomToken } from "../../../base/secrets.ts";
import { readSmallFile } from "../../../os/disk.ts";
import { tryLock } from "../../../os/libc.ts";
import { ensureRuntimeFolder, shortHash, type Locations } from "../../../os/locations.ts";

const MAX_SOCKET_PATH = 100;
const SOCKETS = ["tool", "operator"] as const;
type SocketName = (typeof SOCKETS)[number];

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
});
export type SessionRecord = z.output<typeof recordSchema>;

/** Any user can make or open a named pipe. One cannot be taken beforehand, since its name comes from the secret. */
export function pipeNameOf({ secret }: Pick<SessionRecord, "secret">, socket: SocketName): string {
  return String.raw`\\.\pipe\paddock-${shortHash(secret)}-${socket}`;
}

const readSessionRecord = (path: string): SessionRecord | undefined =>
  recordSchema.safeParse(parseJson(readSmallFile(path)?.toString() ?? "")).data;

export interface Claim {
  record: SessionRecord;
  release: () => void;
}

export class Registry {
  readonly #folder: string;
  #folderFd: number | undefined;

  constructor(locations: Locations) {
    this.#folder = ensureRuntimeFolder(locations);
  }

  #file(id: string, kind: SocketName | "json"): string {
    return join(this.#folder, `${shortHash(id)}.${kind}`);
  }

  #address(record: SessionRecord, socket: SocketName): string {
    if (process.platform === "win32") return pipeNameOf(record, socket);
    const path = this.#file(record.id, socket);
    if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return path;
    this.#folderFd ??= openSync(this.#folder, "r");
    return `/proc/self/fd/${this.#folderFd}${path.slice(this.#folder.length)}`;
  }

  /** Takes an id for this process. The lock, not the files, says that it is live. */
  claim(id: string, cwd: string, browser: boolean): Claim {
    const fd = openSync(this.#file(id, "json"), constants.O_RDWR | constants.O_CREAT, 0o600);
    const locked = tryLock(fd, "exclusive");
    if (!locked || fstatSync(fd).nlink === 0) {
      closeSync(fd);
      if (locked) return this.claim(id, cwd, browser);
      throw new PaddockError(
        "invalid_argument",
        `The session ${id} is already running.`,
        `\`paddock attach ${id}\` shows it.`,
      );
    }
    const removeSockets = (): void => SOCKETS.forEach((socket) => rmSync(this.#file(id, socket), { force: true }));
    const record: SessionRecord = {
      version: 1,
      id,
      cwd,
      browser,
      pid: process.pid,
      started: new Date().toISOString(),
      secret: randomToken(),
      toolSecret: randomToken(),
    };
    removeSockets();
    ftruncateSync(fd);
    writeFileSync(fd, JSON.stringify(record));
    const release = (): void => {
      removeSockets();
      rmSync(this.#file(id, "json"), { force: true });
      closeSync(fd);
    };
    return { record, release };
  }

  async listen(record: SessionRecord, socket: SocketName, server: Server): Promise<void> {
    await once(server.listen(this.#address(record, socket)), "listening");
  }

  /** Undefined when no such session is live. */
  async connect(id: string, socket: SocketName): Promise<{ socket: Socket; record: SessionRecord } | undefined> {
    const record = readSessionRecord(this.#file(id, "json"));
    if (!record) return undefined;
    const connection = connect(this.#address(record, socket));
    try {
      await once(connection, "connect");
      return { socket: connection, record };
    } catch (error) {
      if (["ENOENT", "ECONNREFUSED", "ECONNRESET"].includes(errnoOf(error) ?? "")) return undefined;
      throw error;
    }
  }

  /** Those of crashed sessions too. */
  records(): SessionRecord[] {
    return readdirSync(this.#folder)
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => readSessionRecord(join(this.#folder, name)) ?? []);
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
