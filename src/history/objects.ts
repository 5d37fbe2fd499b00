// Contents, each stored once in a file that is named by its SHA-256. A damaged file costs that content alone.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { sep } from "node:path";
import { errnoOf, unless } from "../base/errors.ts";
import { digestOf } from "../base/secrets.ts";

export class Objects {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  pathOf(hash: string): string {
    return this.folder + sep + hash;
  }

  has(hash: string): boolean {
    return existsSync(this.pathOf(hash));
  }

  #read(hash: string): Buffer | undefined {
    return unless(["ENOENT", "EISDIR", "EACCES", "EPERM", "EIO"], () => readFileSync(this.pathOf(hash)));
  }

  /** Undefined when it is missing or damaged. */
  get(hash: string): Buffer | undefined {
    const content = this.#read(hash);
    return content && digestOf(content) === hash ? content : undefined;
  }

  /** Call under the store's lock. A copy that a crash tore, or that is damaged, is written again. */
  put(content: Buffer, hash: string = digestOf(content)): string {
    const path = this.pathOf(hash);
    try {
      writeFileSync(path, content, { flag: "wx", mode: 0o600 });
    } catch (error) {
      if (errnoOf(error) === "EEXIST" && this.#read(hash)?.equals(content)) return hash;
      rmSync(path, { force: true });
      if (errnoOf(error) === "EEXIST") return this.put(content, hash);
      throw error;
    }
    return hash;
  }

  hashes(): string[] {
    return unless(["ENOENT"], () => readdirSync(this.folder)) ?? [];
  }

  removeAllBut(needed: ReadonlySet<string>): void {
    for (const hash of this.hashes()) if (!needed.has(hash)) rmSync(this.pathOf(hash), { force: true });
  }
}
