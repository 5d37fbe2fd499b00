// What each client last saw of the files that it read or wrote, so that it is told when it writes over a change that
// it did not make. A change counts as the client's own only where that is fairly sure; in any doubt, it is told.
import { unless } from "../base/errors.ts";
import { DiskSnapshot } from "../os/disk.ts";
import type { Client } from "../protocol/messages.ts";

const MAX_CLIENTS = 100;
const MAX_FILES = 1000;
// By then the person may well have saved a file of their own.
const LONG_COMMAND_MS = 30_000;

interface Seen {
  /** Of the content. None for a large file, and after the client's own command has changed it. */
  digest: string | undefined;
  /** As the host's disk gives it. None in the sandbox's private /tmp. */
  version: string | undefined;
}

/** A command or a patch, whose changes are not reported file by file. */
interface OpenChange {
  clientId: string;
  /** Another client was at work meanwhile. */
  isContested: boolean;
}

const idOf = (client: Client | undefined): string => client?.id ?? "";

/** A disk that cannot answer for one file must not fail the commands of the client that once read it. */
function versionOf(path: string, disk: DiskSnapshot = new DiskSnapshot()): string | undefined {
  return unless(["sandbox_setup_failed"], () => disk.version(path));
}

/** Makes `key` the newest, and drops the oldest once there are more than `limit`. */
function remember<Value>(map: Map<string, Value>, key: string, value: Value, limit: number): void {
  map.delete(key);
  map.set(key, value);
  const [oldest = ""] = map.keys();
  if (map.size > limit) map.delete(oldest);
}

export class SeenFiles {
  readonly #byClient = new Map<string, Map<string, Seen>>();
  readonly #open = new Set<OpenChange>();

  /** `path` is a real path. */
  saw(client: Client | undefined, path: string, digest: string | undefined): void {
    const files = this.#byClient.get(idOf(client)) ?? new Map<string, Seen>();
    remember(this.#byClient, idOf(client), files, MAX_CLIENTS);
    remember(files, path, { digest, version: versionOf(path) }, MAX_FILES);
  }

  /** Marks the changes that other clients have under way. Returns whether there are any. */
  #contest(clientId: string): boolean {
    const others = [...this.#open].filter((change) => change.clientId !== clientId);
    for (const change of others) change.isContested = true;
    return others.length > 0;
  }

  /** Call just before a write. The function that it returns says whether what was replaced is news to the client. */
  beginWrite(client: Client | undefined, name: string): (path: string, replaced: string | undefined) => boolean {
    this.#contest(idOf(client));
    const version = versionOf(name);
    return (path, replaced) => {
      const seen = this.#byClient.get(idOf(client))?.get(path);
      if (!seen) return false;
      return seen.digest === undefined ? seen.version !== version : seen.digest !== replaced;
    };
  }

  /** Call before a command or a patch, and the function that it returns at the end. */
  beginChange(client: Client | undefined): (wasAwaited: boolean) => void {
    const since = Date.now();
    const change = { clientId: idOf(client), isContested: this.#contest(idOf(client)) };
    this.#open.add(change);
    const before = new DiskSnapshot();
    const files = [...(this.#byClient.get(change.clientId) ?? [])];
    const current = files.filter(([path, seen]) => versionOf(path, before) === seen.version);
    return (wasAwaited) => {
      this.#open.delete(change);
      if (!wasAwaited || change.isContested || Date.now() - since > LONG_COMMAND_MS) return;
      const after = new DiskSnapshot();
      for (const [path, seen] of current) {
        const version = versionOf(path, after);
        if (version === undefined || version !== seen.version) Object.assign(seen, { digest: undefined, version });
      }
    };
  }
}
