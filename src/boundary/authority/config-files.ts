// Reads the layers that are written in YAML. It is loaded only when there is one.
import { readFileSync, statSync } from "node:fs";
import { errnoOf, messageOf, PaddockError } from "../../base/errors.ts";
import { MIB } from "../../base/limits.ts";
import { digestOf } from "../../base/secrets.ts";
import type { Locations } from "../../os/locations.ts";
import { deniesOf, DENY_LISTS, type Layer } from "../policy/config/layers.ts";
import { parseConfig } from "../policy/config/parse.ts";
import type { Config } from "../policy/config/schema.ts";
import { readProject, updateProject } from "./projects.ts";

export { parseConfig, parseOverride } from "../policy/config/parse.ts";

/** `mayBePipe` is for a file that the person named, as in `--config-file <(…)`. */
export function readConfigFile(path: string, mayBePipe: boolean = false): Config {
  let text: string;
  try {
    const stats = statSync(path);
    if (!stats.isFile() && !(mayBePipe && stats.isFIFO())) throw new Error("it is not a file");
    if (stats.size > MIB) throw new Error("it is larger than 1 MiB");
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const notUtf8 = errnoOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const cause = notUtf8 ? "it is not UTF-8" : errnoOf(error) === "ENOENT" ? "it does not exist" : messageOf(error);
    throw new PaddockError(
      "invalid_argument",
      `${path} cannot be read: ${cause}`,
      "A configuration is a YAML file in UTF-8.",
    );
  }
  return parseConfig(text, path);
}

/** A project's file, which counts in full only once the person has trusted what it says. */
export class ProjectFile {
  readonly path: string;
  readonly #config: Config;
  readonly #folder: string;
  readonly #locations: Locations;

  constructor(path: string, folder: string, locations: Locations) {
    this.path = path;
    this.#config = readConfigFile(path);
    this.#folder = folder;
    this.#locations = locations;
  }

  /** Of its values, so that a comment or a line ending changes nothing. */
  get #digest(): string {
    const sorted = (_: string, value: unknown): unknown =>
      value?.constructor === Object
        ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
        : value;
    return digestOf(JSON.stringify(this.#config, sorted));
  }

  /** What trusting it would put into force, a line for each key. */
  get claims(): string[] {
    const lines = (prefix: string, value: unknown): string[] =>
      value?.constructor === Object
        ? Object.entries(value).flatMap(([key, inner]) => lines(prefix ? `${prefix}.${key}` : key, inner))
        : [`${prefix}: ${JSON.stringify(value)}`];
    return lines("", this.#config).filter(
      (line) => ![...DENY_LISTS, "version"].some((key) => line.startsWith(`${key}:`)),
    );
  }

  get needsTrust(): boolean {
    return this.claims.length > 0 && readProject(this.#locations, this.#folder).trusted_config !== this.#digest;
  }

  trust(): void {
    updateProject(this.#locations, this.#folder, () => ({ trusted_config: this.#digest }));
  }

  layer(): Layer {
    return { source: this.path, config: this.needsTrust ? deniesOf(this.#config) : this.#config, adds: DENY_LISTS };
  }
}
