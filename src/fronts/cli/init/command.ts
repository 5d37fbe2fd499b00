// `paddock init`. It runs nothing of the project's, and replaces no file.
import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PaddockError } from "../../../base/errors.ts";
import { visible } from "../../../base/text.ts";
import { ProjectFile } from "../../../boundary/authority/config-files.ts";
import { warningsAbout } from "../../../boundary/authority/configured-grants.ts";
import { holdsProjectFile, PROJECT_FILE, projectFolders } from "../../../boundary/authority/project-folders.ts";
import { isTooBroad } from "../../../boundary/policy/resolve.ts";
import { confirmedRepository } from "../../../boundary/policy/worktrees.ts";
import { realPath } from "../../../os/disk.ts";
import { findLocations } from "../../../os/locations.ts";
import { canConfirm, confirm } from "../confirm.ts";
import { printNote } from "../exit.ts";
import { type IsRisky, proposalText } from "./proposal.ts";
import { findRegistries } from "./registries.ts";
import { findSecrets } from "./secrets.ts";
import { findServices } from "./services.ts";
import { Survey } from "./survey.ts";

const MAX_NOTES = 10;

/** The nearest folder that has a configuration, or else the top of the repository. */
function projectFolder(cwd: string, home: string): string {
  const folders = projectFolders(cwd).own.filter((folder) => !isTooBroad(folder, home));
  const folder = folders.find(holdsProjectFile) ?? folders.at(-1);
  if (folder !== undefined) return folder;
  throw new PaddockError("invalid_argument", `${cwd} is not a project's folder.`, "Run `paddock init` in a project.");
}

function propose(folder: string, home: string): string {
  const survey = new Survey(folder);
  const findings = {
    isRepository: confirmedRepository(survey.disk, folder) !== undefined,
    hosts: findRegistries(survey),
    ports: findServices(survey),
    secrets: findSecrets(survey),
  };
  const notes = [...survey.notes];
  for (const note of notes.slice(0, MAX_NOTES)) printNote(note);
  if (notes.length > MAX_NOTES) printNote(`${notes.length - MAX_NOTES} more files were passed over.`);
  const isRisky: IsRisky = (kind, name) =>
    warningsAbout([{ kind, name, folder, source: PROJECT_FILE }], home, process.env).length > 0;
  return proposalText(findings, isRisky);
}

/** A link among the folders would put the file wherever the project's author chose. */
function create(path: string, text: string): void {
  for (const folder of [dirname(dirname(path)), dirname(path)]) {
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (!stats) mkdirSync(folder);
    else if (!stats.isDirectory())
      throw new PaddockError(
        "invalid_argument",
        `${folder} is a link or a file, so nothing was written.`,
        "Move it away first.",
      );
  }
  writeFileSync(path, text, { flag: "wx" });
}

export async function init({ yes = false }: { yes?: boolean }): Promise<number> {
  const locations = findLocations();
  const home = realPath(locations.home);
  const folder = projectFolder(process.cwd(), home);
  const path = join(folder, PROJECT_FILE);
  const text = propose(folder, home);
  const file = new ProjectFile(folder, locations, text);
  const warnings = file.warnings(process.env);

  const exists = holdsProjectFile(folder);
  const asks = !yes && !exists && canConfirm();
  if (!asks) {
    process.stdout.write(text);
    for (const warning of warnings) printNote(warning);
  }
  if (exists) {
    const advice = "Copy what you want from this proposal, then run `paddock config trust`.";
    if (yes) throw new PaddockError("invalid_argument", `${path} exists already, and is left as it is.`, advice);
    printNote(`${path} exists already, and is left as it is. ${advice}`);
    return 0;
  }
  const agrees = asks
    ? await confirm([`${path}:`, "", ...text.split("\n"), ...warnings], "Write it, and trust it?")
    : yes;
  if (!agrees) {
    printNote(`Nothing was written. \`paddock init --yes\` writes this to ${path}, and trusts it.`);
    return 0;
  }
  create(path, text);
  file.trust();
  console.error(visible(`${path} is written and trusted. It counts from the next session on.`));
  return 0;
}
