// Turns a command's output into what the sandbox blocked, with the request that would allow it.
import { accessSync, constants } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { unless } from "../base/errors.ts";
import type { Sandbox } from "../boundary/launch/sandbox.ts";
import { isRemoved } from "../boundary/policy/environment.ts";
import { NO_LOCAL_SERVERS } from "../boundary/policy/gaps.ts";
import { whyNeverGranted } from "../boundary/policy/grantable.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import type { DiskSnapshot } from "../os/disk.ts";
import { ancestorsOf } from "../os/paths.ts";
import type { Denial } from "../protocol/grants.ts";
import {
  listenExplanation,
  lookUpExplanation,
  type NetworkView,
  portExplanation,
  socketDenials,
} from "./connections.ts";
import { databaseExplanation } from "./databases.ts";
import { fileExplanations, readOnlyHint } from "./denials.ts";
import { keyExplanation } from "./git/keys.ts";
import { blockedRepositories, halfDoneHint, pinnedHint, stuckHint } from "./git/writes.ts";
import { LimitedDisk, TOO_MANY_PATHS } from "./limited-disk.ts";
import type { Explanation, Scene } from "./scene.ts";
import { type Withheld, withheldDenials, withheldHint } from "./withheld.ts";

export type { Explanation };

/** How much of the end of a stream is searched. */
export const EXPLAINED_BYTES = 32 * 1024;
const MAX_DENIALS = 8;

export interface Outcome {
  script: string;
  cwd: string;
  stdout: string;
  stderr: string;
  failed: boolean;
  exitCode?: number;
}

function hostAllows(disk: DiskSnapshot, action: "read" | "write", path: string): boolean {
  const existing = [path, ...ancestorsOf(path)].find((part) => disk.entry(part).kind !== "absent") ?? path;
  const mode = action === "read" ? constants.R_OK : constants.W_OK;
  return (
    unless(["EACCES", "EPERM", "EROFS", "ENOENT", "ELOOP", "ETXTBSY"], () => accessSync(existing, mode) ?? true) ===
    true
  );
}

function sceneOf(sandbox: Sandbox, settings: Settings, { cwd, script }: Outcome): Scene {
  const disk = new LimitedDisk();
  const policy = sandbox.policy();
  return {
    cwd,
    script,
    disk,
    home: sandbox.host.home,
    inherited: sandbox.inherited,
    rules: policy.rules,
    usesMounts: sandbox.backend?.layout.hasMounts ?? true,
    hasLocalServers: !sandbox.backend?.notes.includes(NO_LOCAL_SERVERS),
    hostAllows: (action, path) => hostAllows(disk, action, path),
    isGrantable: (path) =>
      whyNeverGranted({ kind: "write", target: path }, settings, sandbox.host, policy) === undefined,
  };
}

function withheldBy(sandbox: Sandbox, settings: Settings): Withheld {
  const isGone = (name: string): boolean => isRemoved(name, settings) && !(name in settings.environment.set);
  return { names: sandbox.withheld(), removed: Object.keys(sandbox.inherited).filter(isGone) };
}

/** What one request would open is told once. The first hint stands. */
function merge(explanations: Explanation[]): Explanation {
  const denied = new Map<string, Denial>();
  for (const denial of explanations.flatMap((explanation) => explanation.denied)) {
    const key = JSON.stringify({ ...denial.request, reason: denial.request ? "" : denial.target });
    if (!denied.has(key)) denied.set(key, denial);
  }
  return { denied: [...denied.values()].slice(0, MAX_DENIALS), hint: explanations.find(({ hint }) => hint)?.hint };
}

function writeExplanations(output: string, hasFailed: boolean, scene: Scene): Explanation[] {
  const byGit = (): Explanation[] => [
    halfDoneHint(output, scene),
    pinnedHint(output, scene),
    stuckHint(output, scene),
    blockedRepositories(output, hasFailed, scene),
  ];
  return [...(unless([TOO_MANY_PATHS], byGit) ?? []), ...fileExplanations(output, scene)];
}

export function explain(sandbox: Sandbox, settings: Settings, outcome: Outcome, network: NetworkView): Explanation {
  const { script, stdout, stderr, failed, exitCode } = outcome;
  if (sandbox.backend?.name === "none") return { denied: [] };
  if (!failed) {
    // A command that succeeded may have printed a log. git, though, warns of a blocked write and exits 0.
    const files = stderr.trim() === "" ? [] : writeExplanations(stderr, false, sceneOf(sandbox, settings, outcome));
    return merge([...files, withheldHint(script, () => withheldBy(sandbox, settings))]);
  }

  const output = stripVTControlCharacters(`${stdout}\n${stderr}`);
  const scene = sceneOf(sandbox, settings, outcome);
  // The file that such an error names is only a part of what is needed.
  const keys = unless([TOO_MANY_PATHS], () => keyExplanation(output, scene));
  if (keys && keys.denied.length > 0) return keys;
  const explainers: (() => Explanation)[] = [
    () => merge(writeExplanations(output, true, scene)),
    () => databaseExplanation(output, scene),
    () => ({ denied: socketDenials(output, exitCode, scene) }),
    () => ({ denied: withheldDenials(output, withheldBy(sandbox, settings), scene) }),
    () => readOnlyHint(stderr),
  ];
  if (!settings.network.enabled) {
    explainers.push(
      () => listenExplanation(output, scene),
      () => portExplanation(output, exitCode, scene, network),
      () => lookUpExplanation(output, network),
    );
  }
  return merge(explainers.flatMap((explainer) => unless([TOO_MANY_PATHS], explainer) ?? []));
}
