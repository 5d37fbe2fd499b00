// `mktemp`, Xcode's shims and Foundation ignore TMPDIR, and ask the system for the user's folders. A variable moves
// them to a subfolder, so the sandbox gets one of its own in each.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { userFolder } from "../../../os/darwin.ts";
import { realPath } from "../../../os/disk.ts";
import { ensurePrivateFolder } from "../../../os/locations.ts";
import { removeTree, ScratchFolder } from "../../../os/scratch.ts";
import type { Layout } from "../storage.ts";

const PREFIX = "paddock-sandbox-";

export class UserFolders {
  readonly #hostTemporary = realPath(userFolder("temporary"));
  readonly #hostCache = realPath(userFolder("cache"));
  readonly #temporary: ScratchFolder;
  readonly #cache: string;
  readonly #warn: (text: string) => void;
  #isRemoved = false;

  constructor(warn: (text: string) => void) {
    this.#warn = warn;
    this.#temporary = ScratchFolder.create(this.#hostTemporary, warn, PREFIX);
    this.#cache = ensurePrivateFolder(join(this.#hostCache, basename(this.#temporary.path)));
  }

  addTo(layout: Layout): Layout {
    const own = [this.#temporary.path, this.#cache].map((path) => ({ path, source: path, isOverlay: false }));
    return {
      ...layout,
      areas: [...layout.areas, ...own],
      // Other programs keep there what they would keep in /tmp, so it is hidden whenever that is.
      hidden: layout.hidden.length > 0 ? [...layout.hidden, this.#hostTemporary] : [],
      variables: { ...layout.variables, DIRHELPER_USER_DIR_SUFFIX: basename(this.#cache) },
    };
  }

  /** A cache lasts as long as the temporary folder of its name, so this also sweeps those of a crash. */
  remove(): void {
    if (this.#isRemoved) return;
    this.#isRemoved = true;
    this.#temporary.remove(this.#warn);
    for (const name of readdirSync(this.#hostCache)) {
      if (name.startsWith(PREFIX) && !existsSync(join(this.#hostTemporary, name)))
        removeTree(join(this.#hostCache, name));
    }
  }
}
