// A job may still be running while an undo writes, and could swap a folder for a link. So each folder is opened,
// checked, and then used by its descriptor.
import { closeSync, constants, openSync, readlinkSync, realpathSync } from "node:fs";
import { sep } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { PaddockError } from "../../base/errors.ts";
import { parentOf } from "../../history/changes.ts";
import { O_PATH } from "../../os/linux.ts";
import { onDisk } from "./entries.ts";

function redirected(folder: string): PaddockError {
  return new PaddockError("io_error", `${fromBytes(folder)} has become a link.`, "Undo never writes through one.");
}

/** Holds one folder at a time, since paths come in order. */
export class PinnedFolder {
  #folder: string | undefined;
  #fd: number | undefined;
  #prefix = "";

  /** A spelling of `name` in the folder of `path` that no link can redirect. It is good until another folder is used. */
  beside(path: string, name: string): string | Buffer {
    const folder = parentOf(path);
    if (folder !== this.#folder) this.#open(folder);
    return onDisk(this.#prefix + name);
  }

  at(path: string): string | Buffer {
    return this.beside(path, path.slice(path.lastIndexOf(sep) + 1));
  }

  /** A spelling of the folder that needs no right to search it. */
  itself(folder: string): string | Buffer {
    if (folder !== this.#folder) this.#open(folder);
    return onDisk(this.#prefix.slice(0, -1));
  }

  #open(folder: string): void {
    this.close();
    if (process.platform === "linux") {
      this.#fd = openSync(onDisk(folder), O_PATH | constants.O_DIRECTORY);
      this.#prefix = `/proc/self/fd/${this.#fd}/`;
      if (readlinkSync(`/proc/self/fd/${this.#fd}`, "latin1") !== folder) throw redirected(folder);
    } else {
      this.#prefix = folder + sep;
      if (realpathSync.native(onDisk(folder), "latin1") !== folder) throw redirected(folder);
    }
    this.#folder = folder;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = this.#folder = undefined;
  }
}
