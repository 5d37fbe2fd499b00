// The grants that `session.grants` gives a session from its start.
import type { Disk } from "../../../os/disk-view.ts";
import type { Origin } from "../../../os/paths.ts";
import { isPathGrant } from "../../../protocol/grants.ts";
import type { ConfiguredGrant } from "../settings.ts";
import { listAt, type Values } from "./layers.ts";
import { plainName } from "./path-entries.ts";
import { ACCESS_FIELDS } from "./schema.ts";

/** Throws for an entry that could mean nothing on any machine. */
export function configuredGrants(values: Values, { cwd, home }: Origin, disk: Disk): ConfiguredGrant[] {
  return ACCESS_FIELDS.flatMap(({ field, kind }) => {
    const key = `session.grants.${field}`;
    return listAt(values, key).map(({ value, source, folder = cwd }) => {
      const name = String(value);
      if (isPathGrant({ kind, target: name }))
        plainName({ text: name, source, key, origin: { cwd: folder, home } }, disk);
      return { kind, name, folder, source };
    });
  });
}
