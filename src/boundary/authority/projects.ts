// What the person has decided for a project: the configuration they trust, and the grants they said "always" to.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { unless } from "../../base/errors.ts";
import { GRANT_KINDS } from "../../protocol/grants.ts";
import { type Locations, shortHash } from "../../os/locations.ts";
import { readRecord, writeRecord } from "../../base/stored.ts";

const projectSchema = z.object({
  version: z.literal(1),
  folder: z.string(),
  /** The SHA-256 of the trusted configuration's values. */
  trusted_config: z.string().optional(),
  /** Where the folder lay in its repository at that time, so that the trust outlasts a worktree. */
  trusted_place: z.string().optional(),
  grants: z.array(z.object({ kind: z.enum(GRANT_KINDS), target: z.string() })),
});
export type Project = z.output<typeof projectSchema>;

const fileOf = ({ state }: Locations, folder: string): string => join(state, "projects", `${shortHash(folder)}.json`);

export function readProject(locations: Locations, folder: string): Project {
  const project = readRecord(fileOf(locations, folder), projectSchema);
  return project?.folder === folder ? project : { version: 1, folder, grants: [] };
}

/** Every record that can be understood. A damaged one is reported when its own project is opened. */
export function listProjects({ state }: Locations): Project[] {
  const folder = join(state, "projects");
  const names = unless(["ENOENT"], () => readdirSync(folder)) ?? [];
  return names
    .filter((name) => name.endsWith(".json"))
    .flatMap(
      (name) =>
        unless(["io_error", "ENOENT", "EACCES", "EPERM", "EISDIR"], () =>
          readRecord(join(folder, name), projectSchema),
        ) ?? [],
    );
}

export function updateProject(
  locations: Locations,
  folder: string,
  change: (project: Project) => Partial<Project>,
): void {
  const project = readProject(locations, folder);
  writeRecord(fileOf(locations, folder), { ...project, ...change(project) });
}
