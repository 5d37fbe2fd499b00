// Reads the layers that are written in YAML. It is loaded only when there is one.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, messageOf, PaddockError } from "../../base/errors.ts";
import { MIB } from "../../base/limits.ts";
import { digestOf } from "../../base/secrets.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import { configuredGrants } from "../policy/config/grants.ts";
import { deniesOf, DENY_LISTS, type Layer, mergeLayers } from "../policy/config/layers.ts";
import { parseConfig } from "../policy/config/parse.ts";
import type { Config } from "../policy/config/schema.ts";
import type { Variables } from "../policy/environment.ts";
import { warningsAbout } from "./configured-grants.ts";
import { PROJECT_FILE } from "./project-folders.ts";
import { isTrusted, recordTrust } from "./trust.ts";

export { parseConfig, parseOverride } from "../policy/config/parse.ts";

const READ_ONLY = "sandbox.filesystem.read_only";
const PROTECTIONS = [...DENY_LISTS, READ_ONLY];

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

  /**
   * `folder` holds `.agents`. The file's paths start there, and its trust is recorded for that folder. `text` is for a
   * file that is yet to be written.
   */
  constructor(folder: string, locations: Locations, text?: string) {
    this.path = join(folder, PROJECT_FILE);
    this.#config = text === undefined ? readConfigFile(this.path) : parseConfig(text, this.path);
    if (this.#config.credentials !== undefined) {
      throw new PaddockError(
        "denied_by_policy",
        `${this.path}: a project's file cannot hold credentials, since it would choose where your tokens go`,
        `Move them to ${join(locations.config, "config.yaml")}. A project can ask for one in session.grants.credentials.`,
      );
    }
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

  /** What the person should know of its grants before they trust it, a line for each warning. */
  warnings(inherited: Variables): string[] {
    const { home } = this.#locations;
    const values = mergeLayers([{ source: this.path, config: this.#config }]);
    const grants = configuredGrants(values, { cwd: this.#folder, home }, new DiskSnapshot());
    return warningsAbout(grants, home, inherited).map((warning) => `Warning: ${warning}`);
  }

  get needsTrust(): boolean {
    return this.claims.length > 0 && !isTrusted(this.#locations, this.#folder, this.#digest);
  }

  trust(): void {
    recordTrust(this.#locations, this.#folder, this.#digest);
  }

  layer(): Layer {
    const config = this.needsTrust ? deniesOf(this.#config) : this.#config;
    return { source: this.path, folder: this.#folder, config, adds: DENY_LISTS };
  }

  /** For a session in a repository nested in this project. A `read_only` can show a secret, so it needs trust. */
  protections(): Layer {
    const { sandbox } = deniesOf(this.#config);
    const readOnly = this.needsTrust ? undefined : this.#config.sandbox?.filesystem?.read_only;
    const config = { sandbox: { ...sandbox, filesystem: { ...sandbox?.filesystem, read_only: readOnly } } };
    return { source: this.path, folder: this.#folder, config, adds: PROTECTIONS };
  }

  /** Whether the person has trusted something that `protections` leaves out. */
  get hasOtherSettings(): boolean {
    return !this.needsTrust && this.claims.some((claim) => !claim.startsWith(`${READ_ONLY}:`));
  }
}
