// Where content is kept. The first snapshot goes into one unlinked file, which costs no clean-up however the session
// ends. Only what a step has changed is stored for later, as a file named by its hash.
import { existsSync, openSync, renameSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../../base/limits.ts";
import { readAt } from "../files/read.ts";
import { draftName } from "../files/transaction.ts";

const MAX_BYTES = 2048 * MIB;

export class Copies {
  readonly #folder: string;
  readonly #pack: number;
  readonly #packed = new Map<string, [offset: number, length: number]>();
  #packBytes = 0;
  #storedBytes = 0;

  constructor(folder: string) {
    const path = join(folder, draftName());
    this.#folder = folder;
    this.#pack = openSync(path, "wx+", 0o600);
    unlinkSync(path);
  }

  /** Each of these returns whether there was room. */
  hold(hash: string, content: Buffer): boolean {
    if (this.#packed.has(hash)) return true;
    if (this.#packBytes + content.length > MAX_BYTES) return false;
    writeFileSync(this.#pack, content);
    this.#packed.set(hash, [this.#packBytes, content.length]);
    this.#packBytes += content.length;
    return true;
  }

  store(hash: string, content: Buffer): boolean {
    if (this.#storedBytes + content.length > MAX_BYTES) return false;
    this.#write(hash, () => content);
    return true;
  }

  /** Stores what the first snapshot holds, now that a step has replaced it. */
  storeHeld(hash: string): void {
    const place = this.#packed.get(hash);
    if (place) this.#write(hash, () => readAt(this.#pack, ...place));
  }

  #write(hash: string, read: () => Buffer): void {
    const path = join(this.#folder, hash);
    if (existsSync(path)) return;
    const [content, draft] = [read(), `${path}.${process.hrtime.bigint()}`];
    writeFileSync(draft, content, { mode: 0o600 });
    renameSync(draft, path);
    this.#storedBytes += content.length;
  }
}
