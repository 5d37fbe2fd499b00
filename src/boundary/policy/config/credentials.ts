// The entries of `credentials`, from all layers. A later layer may change one key of an entry, so an entry is checked as
// a whole only here.
import { PaddockError } from "../../../base/errors.ts";
import type { Disk } from "../../../os/disk-view.ts";
import type { Origin } from "../../../os/paths.ts";
import type { ConfiguredCredential, TokenSource } from "../credentials/credential.ts";
import { PRESETS } from "../credentials/presets.ts";
import { normalizePattern } from "../hosts.ts";
import { CREDENTIAL_KEY, listAt, type Values } from "./layers.ts";
import { plainName } from "./path-entries.ts";

function entryAt(values: Values, name: string, origin: Origin, disk: Disk): ConfiguredCredential {
  const key = `credentials.${name}`;
  const source = listAt(values, key)[0]?.source ?? "";
  const texts = (field: string): string[] | undefined =>
    values.has(`${key}.${field}`) ? listAt(values, `${key}.${field}`).map(({ value }) => String(value)) : undefined;
  const [env] = texts("env") ?? [];
  const hosts = texts("hosts")?.map(normalizePattern);
  if (!PRESETS.has(name) && (env === undefined || hosts === undefined)) {
    throw new PaddockError(
      "invalid_argument",
      `${source}: ${key} has no ${env === undefined ? "env" : "hosts"}`,
      `Only these need no more than their name: ${[...PRESETS.keys()].join(", ")}.`,
    );
  }

  const [variable] = texts("from.env") ?? [];
  const [file] = texts("from.file") ?? [];
  const command = texts("from.command");
  let from: TokenSource | undefined;
  if (variable !== undefined) from = { env: variable };
  if (command) from = { command };
  if (file !== undefined) {
    // The person's file serves every project, so a relative name must not lead into one.
    const entry = { text: file, source, key: `${key}.from.file`, origin: { ...origin, cwd: origin.home } };
    from = { file: disk.realPath(plainName(entry, disk)) };
  }
  return {
    name,
    env,
    from,
    hosts,
    allow: texts("allow"),
    headers: texts("headers")?.map((text) => text.toLowerCase()),
  };
}

export function configuredCredentials(values: Values, origin: Origin, disk: Disk): ConfiguredCredential[] {
  const names = [...values.keys()].flatMap((key) => CREDENTIAL_KEY.exec(key)?.[1] ?? []);
  return names.map((name) => entryAt(values, name, origin, disk));
}
