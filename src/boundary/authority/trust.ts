// Whether the person has trusted a project's file. Each folder has its own record, and a repository's worktrees accept
// each other's.
import { join, relative } from "node:path";
import { DiskSnapshot } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import { enclosingWorktree } from "../policy/git.ts";
import { confirmedRepository } from "../policy/worktrees.ts";
import { listProjects, readProject, updateProject } from "./projects.ts";

/** A name for a folder that is the same in every worktree of its repository, and in no other. */
function placeInRepository(folder: string): string | undefined {
  const disk = new DiskSnapshot();
  const top = enclosingWorktree(disk, folder);
  if (top === undefined) return undefined;
  const repository = confirmedRepository(disk, top);
  return repository && `${repository}\0${join(".", relative(top, folder))}`;
}

export function isTrusted(locations: Locations, folder: string, digest: string): boolean {
  if (readProject(locations, folder).trusted_config === digest) return true;
  const place = placeInRepository(folder);
  if (place === undefined) return false;
  return listProjects(locations)
    .filter((project) => project.trusted_config === digest)
    .some((project) => (project.trusted_place ?? placeInRepository(project.folder)) === place);
}

export function recordTrust(locations: Locations, folder: string, digest: string): void {
  updateProject(locations, folder, () => ({ trusted_config: digest, trusted_place: placeInRepository(folder) }));
}
