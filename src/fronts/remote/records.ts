import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Parser } from "../../base/channel.ts";
import { unless } from "../../base/errors.ts";
import { digestOf } from "../../base/secrets.ts";
import { readRecord, writeRecord } from "../../base/stored.ts";
import type { Locations } from "../../os/locations.ts";

export const serveFolder = ({ state }: Locations): string => join(state, "serve");

/** Expiring records, a file each, so that several processes can share them. A key is stored only as its hash. */
export class Records<Value extends { version: 1; expires: number }> {
  readonly #folder: string;
  readonly #parser: Parser<Value>;

  constructor(locations: Locations, name: string, parser: Parser<Value>) {
    this.#folder = join(serveFolder(locations), name);
    this.#parser = parser;
  }

  #read(path: string): Value | undefined {
    const value = unless(["ENOENT"], () => readRecord(path, this.#parser));
    if (!value || value.expires > Date.now()) return value;
    rmSync(path, { force: true });
    return undefined;
  }

  #pathOf(key: string): string {
    return join(this.#folder, `${digestOf(key)}.json`);
  }

  get(key: string): Value | undefined {
    return this.#read(this.#pathOf(key));
  }

  set(key: string, value: Value): void {
    writeRecord(this.#pathOf(key), value);
  }

  /** Returns whether this call removed it: of two that race, one wins. */
  delete(key: string): boolean {
    return unless(["ENOENT"], () => rmSync(this.#pathOf(key)) ?? true) === true;
  }

  all(): Value[] {
    const names = unless(["ENOENT"], () => readdirSync(this.#folder)) ?? [];
    return names.filter((name) => name.endsWith(".json")).flatMap((name) => this.#read(join(this.#folder, name)) ?? []);
  }
}
