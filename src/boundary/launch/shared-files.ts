// Files that a session makes for its sandbox to read. The sandbox cannot write there, so the session can at any time.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locations } from "../../os/locations.ts";
import { ScratchFolder } from "../../os/scratch.ts";
import type { PrivateArea } from "../policy/resolve.ts";

export class SharedFiles {
  readonly #folder: ScratchFolder;
  readonly #warn: (text: string) => void;
  readonly #contents = new Map<string, string | Buffer>();

  constructor({ state }: Locations, warn: (text: string) => void) {
    this.#folder = ScratchFolder.create(join(state, "scratch"), warn);
    this.#warn = warn;
  }

  pathOf(name: string): string {
    return join(this.#folder.path, name);
  }

  /** Returns the file's path, which is the same inside. */
  write(name: string, content: string | Buffer): string {
    this.#contents.set(name, content);
    writeFileSync(this.pathOf(name), content, { mode: 0o600 });
    return this.pathOf(name);
  }

  /** It makes the files again if the host has removed their folder. */
  area(): PrivateArea {
    if (this.#folder.restore()) for (const [name, content] of this.#contents) this.write(name, content);
    return { path: this.#folder.path, source: this.#folder.path, isOverlay: false, isReadOnly: true };
  }

  remove(): void {
    this.#folder.remove(this.#warn);
  }
}
