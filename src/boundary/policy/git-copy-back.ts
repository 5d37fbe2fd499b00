// Which of the agent's changes to its copy of a repository's configuration reach the real file.
import { join } from "node:path";
import type { Disk } from "../../os/disk-view.ts";
import { anchorPath, isWithin } from "../../os/paths.ts";
import { settingOf, type GitValues } from "./git-config-edit.ts";
import { isHarmless, type GitSetting } from "./git-config.ts";
import { gitFoldersOf, isGitFolder, sharedGitFolder } from "./git.ts";
import { writesHost, type RuleSet } from "./rules.ts";
import { holdsSecret } from "./secret-patterns.ts";

export interface Surroundings {
  rules: RuleSet;
  disk: Disk;
}

export const VERSION_KEY = "core.repositoryformatversion";
const BOOLEAN = /^(true|false|yes|no|on|off|1|0)$/i;
const NAME = /^(?!-)[^\s\p{C}~^:?*[\\]{1,250}$/u;
const TEXT = /^[^\p{C}]{1,250}$/u;
const REFSPEC = /^(\+?refs\/[^\s\p{C}:]+:refs\/(remotes|tags|notes)\/|\^refs\/)[^\s\p{C}:]+$/u;
const HOST = String.raw`(\w[\w.+-]*@)?(\w[\w.-]*|\[[\da-f:]+\])`;
const PATH = String.raw`[\w.~%+@=,/-]*`;
const NETWORK_URL = new RegExp(`^((https?|ssh|git)://${HOST}(:\\d+)?/${PATH}|${HOST}:(?!-|//)${PATH})$`, "i");

// A `*` stands for the name of a branch, a remote or a submodule.
// prettier-ignore
const COPIED_BACK: Record<string, RegExp | "url" | "remote"> = {
  "branch.*.remote": "remote",   "branch.*.pushremote": "remote",   "remote.pushdefault": "remote",
  "branch.*.merge": NAME,        "branch.*.vscode-merge-base": NAME,
  "branch.*.rebase": /^(true|false|merges)$/,                       "branch.*.description": /^([^\p{C}]|\n){1,2000}$/u,
  "remote.*.url": "url",         "remote.*.pushurl": "url",         "remote.*.fetch": REFSPEC,
  "remote.*.prune": BOOLEAN,     "remote.*.tagopt": /^--(no-)?tags$/, "remote.*.gh-resolved": NAME,
  "remote.*.promisor": BOOLEAN,  "remote.*.partialclonefilter": /^\w[\w:=+]{0,100}$/, "core.repositoryformatversion": /^1$/,
  "submodule.*.url": "url",      "submodule.*.active": BOOLEAN,     "submodule.*.branch": NAME,
  "submodule.*.update": /^(checkout|rebase|merge|none)$/,
  "user.name": TEXT,             "user.email": TEXT,
  "pull.rebase": /^(true|false|merges)$/, "pull.ff": /^(true|false|only)$/, "fetch.prune": BOOLEAN,
  "push.default": /^(nothing|current|upstream|simple)$/,            "push.autosetupremote": BOOLEAN,
  "rerere.enabled": BOOLEAN,     "rebase.autostash": BOOLEAN,       "rebase.autosquash": BOOLEAN,
  "core.sparsecheckout": BOOLEAN, "core.sparsecheckoutcone": BOOLEAN, "index.sparse": BOOLEAN,
  "extensions.worktreeconfig": BOOLEAN,
  "lfs.repositoryformatversion": /^0$/, "lfs.*.access": /^(none|basic)$/, "lfs.*.locksverify": BOOLEAN,
};

/** Whether the agent could put a repository at a path, or a hook into the one that is there. A push runs those. */
function isAgentsPlace(path: string, { rules, disk }: Surroundings): boolean {
  const isWritable = (part: string): boolean => writesHost(rules.ruleFor(part));
  const real = disk.realPath(path);
  if (path.split("/").includes("..") || isWithin(real, "/proc")) return true;
  if (disk.linksOn(path).some((link) => isWritable(link.path) || isWithin(link.path, "/proc"))) return true;
  const gitFolder = gitFoldersOf(disk, real).at(-1) ?? (isGitFolder(disk, real) && sharedGitFolder(disk, real));
  // git also tries the name with `.git` after it.
  if (!gitFolder) return isWritable(real) || isWritable(`${real}.git`);
  return ["hooks", "config"].some((name) => isWritable(disk.realPath(join(gitFolder, name))));
}

/** `top` is where a relative path starts. */
function isSafeUrl(url: string, top: string, surroundings: Surroundings): boolean {
  if (NETWORK_URL.test(url)) return !holdsSecret(url);
  const path = url.replace(/^file:\/\/(?=\/)/, "");
  if (!TEXT.test(path) || /^[-~]|[:%]/.test(path)) return false;
  // The top is a real path, so the `..` at the start of a relative one can be taken off it.
  const [up = ""] = /^(\.\.?\/)*/.exec(path) ?? [];
  return !isAgentsPlace(anchorPath(path.slice(up.length), { cwd: join(top, up, "."), home: "" }), surroundings);
}

/** Whether a setting that is in a real file is known to run no program of the agent's. */
export function isSafeSetting(setting: GitSetting, top: string, surroundings: Surroundings): boolean {
  const isUrl = setting.key === "url" || setting.key === "pushurl";
  if (!isUrl || setting.value.includes("@")) return isHarmless(setting);
  return isHarmless(setting) && isSafeUrl(setting.value, top, surroundings);
}

export interface CopyBack {
  /** What the real file holds, and what the sandbox was shown of it. They differ where a token is withheld. */
  real: GitValues;
  shown: GitValues;
  /** What the agent has changed of what it was shown. */
  changes: GitValues;
  top: string;
}

function checkFor(key: string): RegExp | "url" | "remote" | undefined {
  const { section, subsection, key: name } = settingOf(key, "");
  if (subsection !== undefined && !TEXT.test(subsection)) return undefined;
  return COPIED_BACK[subsection === undefined ? `${section}.${name}` : `${section}.*.${name}`];
}

/** The changes to make to the real file. */
export function harmlessChanges({ real, shown, changes, top }: CopyBack, surroundings: Surroundings): GitValues {
  const isWithheld = (key: string): boolean => String(real.get(key)) !== String(shown.get(key));
  const accepted = new Map<string, readonly string[]>();
  for (const [key, values] of changes) {
    const check = checkFor(key);
    if (check === undefined || check === "remote" || isWithheld(key) || values.length > 20) continue;
    const passes = (value: string): boolean =>
      check === "url" ? isSafeUrl(value, top, surroundings) : check.test(value);
    if (values.every(passes)) accepted.set(key, values);
  }

  // A token must not be lost, so a remote that has one can only be renamed.
  for (const [old, values] of changes) {
    if (values.length > 0 || checkFor(old) !== "url" || !isWithheld(old)) continue;
    const isSameUrl = (key: string): boolean => String(accepted.get(key)) === String(shown.get(old));
    const renamed = [...accepted.keys()].find((key) => key.startsWith("remote.") && !real.has(key) && isSameUrl(key));
    if (renamed) accepted.set(renamed, real.get(old) ?? []).set(old, []);
  }

  // git takes a name that is no remote's for a path in the project.
  const urlsOf = (name: string): readonly string[] =>
    accepted.get(`remote.${name}.url`) ?? real.get(`remote.${name}.url`) ?? [];
  const isRemote = (name: string): boolean => name === "." || urlsOf(name).length > 0;
  const leadsSomewhere = (name: string): boolean => isRemote(name) || (NETWORK_URL.test(name) && !holdsSecret(name));
  for (const [key, values] of changes) {
    if (checkFor(key) === "remote" && !isWithheld(key) && values.every(leadsSomewhere)) accepted.set(key, values);
  }
  for (const [key, values] of new Map([...real, ...accepted])) {
    for (const name of checkFor(key) === "remote" ? values : [])
      if (!isRemote(name)) accepted.delete(`remote.${name}.url`);
  }

  // git fetches from a promisor unasked, and would take any other name for a path too.
  for (const key of new Set([...real.keys(), ...accepted.keys()])) {
    const name = /^remote\.(.*)\.(promisor|partialclonefilter)$/.exec(key)?.[1];
    if (name === undefined || urlsOf(name).length > 0 || accepted.get(key)?.length === 0) continue;
    accepted.delete(key);
    if (real.has(key)) accepted.delete(`remote.${name}.url`);
  }
  // A repository with no version would lose its extensions.
  if (accepted.get(VERSION_KEY)?.length === 0) accepted.delete(VERSION_KEY);

  // Half a remote, or a branch that tracks nothing, would only confuse the person's git.
  for (const key of accepted.keys()) {
    const partner = key.replace(/^(branch\..*)\.merge$/, "$1.remote").replace(/^(remote\..*)\.fetch$/, "$1.url");
    if (changes.has(partner) && !accepted.has(partner)) accepted.delete(key);
  }
  return new Map([...changes.keys()].flatMap((key) => (accepted.has(key) ? [[key, accepted.get(key) ?? []]] : [])));
}
