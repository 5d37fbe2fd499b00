// What one snapshot has found, with the times that tell whose it can be.
import type { Stats } from "node:fs";
import type { TreeChange } from "../../protocol/history.ts";
import type { InnerChange } from "./unkept-folders.ts";

export interface Finding {
  change: TreeChange;
  /** When what is there now came to be so. None for what has gone. */
  arrived: number | undefined;
  /** When a file that is new in its place was made, and its inode. None when it has a second name. */
  birth: { time: number; ino: number } | undefined;
  /** It has only come into view, and is nobody's change. */
  isAdopted: boolean;
}

interface Circumstances {
  oldInode?: number;
  stats?: Stats;
  arrived?: number;
  isAdopted?: boolean;
}

export class Findings {
  /** They are all that differs from an index, which may be days old. */
  mayBeOld = false;
  readonly changes: Finding[] = [];
  /** What may have changed where no content is kept. */
  readonly unseen: InnerChange[] = [];
  /** Unkept entries that have moved to where they would be kept. */
  readonly arrivals = new Set<string>();
  /** Of the files that have left their place. */
  readonly departedInodes = new Set<number>();

  add(change: TreeChange, { oldInode, stats, arrived, isAdopted = false }: Circumstances = {}): void {
    const isOtherFile = oldInode !== stats?.ino;
    if (oldInode && isOtherFile) this.departedInodes.add(oldInode);
    const hasBirth = stats && isOtherFile && oldInode !== 0 && stats.birthtimeMs > 0;
    const isOnlyName = stats && (stats.nlink === 1 || change.after?.isFolder) && change.after?.kind !== "folder";
    const birth = hasBirth && isOnlyName ? { time: stats.birthtimeMs, ino: stats.ino } : undefined;
    this.changes.push({ change, arrived, birth, isAdopted });
  }

  /** The root is full, so what is new in `folder` is not followed. */
  leaveOut(folder: string): void {
    if (this.unseen.at(-1)?.path !== folder) this.unseen.push({ path: folder, why: "limit" });
  }
}
