// A session's own side of the registry. The lock on its record, not the files, says that an id is live.
import { once } from "node:events";
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  ftruncateSync,
  openSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import type { Server } from "node:net";
import { PaddockError } from "../../../base/errors.ts";
import { randomToken } from "../../../base/secrets.ts";
import { tryLock } from "../../../os/libc.ts";
import { type Registry, type SessionRecord, type SocketName, SOCKETS } from "./registry.ts";

/** Whether `path` still names the file that `fd` has open. */
function isAt(fd: number, path: string): boolean {
  const [open, named] = [fstatSync(fd), statSync(path, { throwIfNoEntry: false })];
  return open.ino === named?.ino && open.dev === named.dev;
}

/** An id, held by this process. */
export class Claim {
  readonly record: SessionRecord;
  readonly #registry: Registry;
  #held: { fd: number; path: string };
  readonly #servers = new Set<Server>();

  /** Fails when a live session has the id. */
  constructor(registry: Registry, session: Pick<SessionRecord, "id" | "cwd" | "browser" | "lifetime" | "state">) {
    this.#registry = registry;
    this.record = {
      version: 1,
      ...session,
      pid: process.pid,
      started: new Date().toISOString(),
      secret: randomToken(),
      toolSecret: randomToken(),
    };
    this.#held = this.#writeRecord();
  }

  #writeRecord(): { fd: number; path: string } {
    const { id } = this.record;
    const path = this.#registry.fileOf(id, "json");
    const fd = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
    if (!tryLock(fd, "exclusive")) {
      closeSync(fd);
      throw new PaddockError(
        "invalid_argument",
        `The session ${id} is already running.`,
        `\`paddock attach ${id}\` shows it.`,
      );
    }
    // Its last holder may have removed the file just before the lock was free.
    if (!isAt(fd, path)) {
      closeSync(fd);
      return this.#writeRecord();
    }
    this.#removeSockets();
    ftruncateSync(fd);
    writeFileSync(fd, JSON.stringify(this.record));
    return { fd, path };
  }

  #removeSockets(): void {
    for (const name of SOCKETS) rmSync(this.#registry.fileOf(this.record.id, name), { force: true });
  }

  /** Puts into place whichever of the record and the sockets is missing. Open connections go on. */
  async listen(servers: Record<SocketName, Server>): Promise<void> {
    const old = this.#held;
    if (!isAt(old.fd, old.path)) {
      this.#held = this.#writeRecord();
      closeSync(old.fd);
    }
    const binding = SOCKETS.map(async (name) => {
      const server = servers[name];
      // A named pipe is no file, and cannot be removed.
      const isThere = process.platform === "win32" || existsSync(this.#registry.fileOf(this.record.id, name));
      if (server.listening && isThere) return;
      if (server.listening) server.close();
      this.#servers.add(server);
      await this.#registry.withAddress(this.record, name, (address) => once(server.listen(address), "listening"));
    });
    await Promise.all(binding);
  }

  release(): void {
    const { fd, path } = this.#held;
    // Closing a server removes its path, which may be another session's by now.
    if (isAt(fd, path)) {
      for (const server of this.#servers) server.close();
      this.#removeSockets();
      rmSync(path, { force: true });
    }
    closeSync(fd);
  }
}
