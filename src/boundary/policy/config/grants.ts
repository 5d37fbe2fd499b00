// `session.grants` has the keys of `request_access`, and takes them from that tool's schema.
import type { Disk } from "../../../os/disk-view.ts";
import type { Origin } from "../../../os/paths.ts";
import { GRANT_KINDS, isPathGrant } from "../../../protocol/grants.ts";
import { SESSION_TOOLS } from "../../../protocol/tools/session.ts";
import type { ConfiguredGrant } from "../settings.ts";
import { listAt, type Values } from "./layers.ts";
import { plainName } from "./path-entries.ts";

/** The tool's arguments that name grants. Each is called after its kind, in the singular or the plural. */
export const ACCESS_FIELDS = Object.entries(SESSION_TOOLS.request_access.input.shape).flatMap(([field, schema]) => {
  const kind = GRANT_KINDS.find((name) => field === name || field === `${name}s`);
  return kind === undefined ? [] : [{ field, kind, schema }];
});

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
