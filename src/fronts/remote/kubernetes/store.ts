// What a hub keeps on disk in order to find its pods again.
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { PaddockError } from "../../../base/errors.ts";
import { readRecord, writeRecord } from "../../../base/stored.ts";
import { tryLock } from "../../../os/libc.ts";
import { ensurePrivateFolder, type Locations } from "../../../os/locations.ts";
import { randomSessionId } from "../../../session/random-id.ts";
import { Records, serveFolder } from "../records.ts";

const hubSchema = z.object({ version: z.literal(1), name: z.string(), namespace: z.string() });
const podSchema = z.object({ version: z.literal(1), expires: z.number(), id: z.string(), cloning: z.boolean() });

export class PodStore {
  /** In the label of every object, so that hubs can share a namespace. */
  readonly hubName: string;
  /** The sessions whose makers have been given their ids. */
  readonly #pods: Records<z.output<typeof podSchema>>;
  readonly #lock: number;

  constructor(locations: Locations, namespace: string, wantedName: string | undefined) {
    const folder = ensurePrivateFolder(serveFolder(locations));
    this.#pods = new Records(locations, "pods", podSchema);
    this.#lock = openSync(join(folder, "kubernetes.lock"), "a", 0o600);
    // Each would take the other's sessions for idle, and end them.
    if (!tryLock(this.#lock, "exclusive"))
      throw new PaddockError(
        "invalid_argument",
        `Another \`paddock serve --kubernetes\` is using ${folder}.`,
        "Give each hub a PADDOCK_HOME of its own.",
      );

    const path = join(folder, "kubernetes.json");
    const known = readRecord(path, hubSchema);
    this.hubName = wantedName ?? known?.name ?? randomSessionId();
    if (known?.name === this.hubName && known.namespace === namespace) return;
    if (known && this.#pods.all().length > 0)
      throw new PaddockError(
        "invalid_argument",
        `This hub has sessions in the namespace ${known.namespace}, under the name ${known.name}.`,
        "End them before you change the namespace or PADDOCK_HUB_NAME, or their pods would be left behind.",
      );
    writeRecord(path, { version: 1, name: this.hubName, namespace });
  }

  all(): { id: string; cloning: boolean }[] {
    return this.#pods.all();
  }

  save(id: string, cloning: boolean): void {
    this.#pods.set(id, { version: 1, expires: Number.MAX_SAFE_INTEGER, id, cloning });
  }

  delete(id: string): void {
    this.#pods.delete(id);
  }

  close(): void {
    closeSync(this.#lock);
  }
}
