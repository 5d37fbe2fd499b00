// The volume of a session's pod. It holds the project, and beside it Paddock's own folder, which the sandbox hides.
// Both lie a level down, because the top belongs to root and may hold lost+found.
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readRecord, writeRecord } from "../../../../base/stored.ts";
import { PROJECT_FOLDER } from "../wire.ts";

const recordSchema = z.object({ version: z.literal(1), lost: z.boolean() });

/** What this start found of an earlier one. */
export type Past = "none" | "kept" | "lost";

/** For `fsGroup`, some drivers open every folder to the group at each mount. Paddock refuses such a folder as its own. */
function closeToGroup(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) closeToGroup(join(folder, entry.name));
  chmodSync(folder, 0o700);
}

export class Volume {
  readonly project: string;
  readonly home: string;
  readonly #draft: string;
  readonly #record: string;

  constructor(top: string) {
    this.project = join(top, PROJECT_FOLDER);
    this.home = join(top, "paddock");
    this.#draft = join(this.home, "clone");
    this.#record = join(this.home, "pod.json");
  }

  /** `fill` makes the folder that becomes the project. It runs until it has once succeeded, and then never again. */
  async prepare(isReplacement: boolean, fill: ((folder: string) => Promise<void>) | undefined): Promise<Past> {
    mkdirSync(this.home, { recursive: true, mode: 0o700 });
    if (statSync(this.home).mode & 0o077) closeToGroup(this.home);
    const earlier = readRecord(this.#record, recordSchema);
    if (!earlier) {
      rmSync(this.#draft, { recursive: true, force: true });
      await fill?.(this.#draft);
      writeRecord(this.#record, { version: 1, lost: isReplacement });
    }
    if (existsSync(this.#draft)) renameSync(this.#draft, this.project);
    mkdirSync(this.project, { recursive: true });
    if (earlier?.lost ?? isReplacement) return "lost";
    return earlier ? "kept" : "none";
  }

  /** Until this, each start tells of the loss again. */
  markLossTold(): void {
    writeRecord(this.#record, { version: 1, lost: false });
  }
}
