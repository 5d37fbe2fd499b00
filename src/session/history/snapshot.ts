// What a snapshot found. A command can change 300,000 files, so they are taken in a page at a time and kept as the
// JSON that the journal needs, which is small and costs no pause to write.
import { fromBytes } from "../../base/bytes.ts";
import { displayPath } from "../../os/paths.ts";
import type { SnapshotPage, TreeChange } from "../../protocol/checkpoints.ts";

export const MAX_SHOWN_FILES = 12;

export class Snapshot {
  /** The changes, as pieces of the inside of a JSON array. */
  readonly json: Buffer[] = [];
  /** The paths of the notable changes, as the agent is told them. */
  readonly names: string[] = [];
  /** The first of the notable changes. */
  readonly first: TreeChange[] = [];
  readonly #cwd: string;
  readonly #shown: ReadonlySet<string>;

  /** `shown` are paths that the timeline has already. They are recorded, but not named again. */
  constructor(cwd: string, shown: readonly string[]) {
    this.#cwd = cwd;
    this.#shown = new Set(shown);
  }

  get isEmpty(): boolean {
    return this.json.length === 0;
  }

  add({ changes }: SnapshotPage): void {
    if (changes.length === 0) return;
    const items = changes.map(({ change }) => JSON.stringify(change)).join(",");
    this.json.push(Buffer.from(this.isEmpty ? items : `,${items}`));
    for (const { change, isNotable } of changes) {
      const path = fromBytes(change.path);
      if (!isNotable || this.#shown.has(path)) continue;
      this.names.push(displayPath(path, { cwd: this.#cwd, home: "/" }));
      if (this.first.length < MAX_SHOWN_FILES) this.first.push(change);
    }
  }
}
