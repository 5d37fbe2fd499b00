// Infers from a command's output what the sandbox blocked. A line of output only nominates a path: the policy decides
// whether it was blocked, so an ordinary failure is never blamed on the sandbox.
import { basename, dirname } from "node:path";
import type { Refusal } from "../boundary/egress/refusal.ts";
import type { Denial } from "../protocol/grants.ts";
import type { Disk } from "../os/disk-view.ts";
import { gitFoldersOf, isGitFolder, sharedGitFolder } from "../boundary/policy/git.ts";
import { ancestorsOf, anchorPath, isWithin } from "../os/paths.ts";
import { whyMasked } from "../boundary/policy/refusal.ts";
import { type PathRule, showsHost, writesHost } from "../boundary/policy/rules.ts";
import { gitProgramHint } from "./git/writes.ts";
import { type Explanation, folderOf, pathsNamedIn, realPathOf, type Scene } from "./scene.ts";
import { isRemoval, smallestWrite } from "./smallest-write.ts";

const MAX_LINES = 60;
const MAX_LINE_LENGTH = 1500;
const MAX_PATHS_A_LINE = 8;

const READ_ONLY = /read-only file ?system|EROFS|resource busy|EBUSY/i;
const REFUSED = /permission denied|not permitted|EACCES|EPERM/i;
const MISSING = /no such file|directory nonexistent|ENOENT|connection refused|ECONNREFUSED|can(not|'t) connect/i;
/** Node's recursive mkdir reports a read-only folder in this way. */
const MKDIR_FAILED = /ENOENT: no such file or directory, mkdir/;
const WRITING = /^(tee|mkdir):|, mkdir |cannot (create|touch|make)|(unable|failed) to (create|write)|for writing/i;
const READING = /^(cat|ls|head|tail|grep|rg|find|less|wc|stat|du):|for reading|cannot (access|read|open directory)/i;

/** What in a message may be a path, the likelier first. */
function pathsIn(line: string): string[] {
  const quoted = Array.from(line.matchAll(/(?<!\w)['"`‘“]([^'"`’”]+)['"`’”]/g), ([, path = ""]) => path);
  // The JVM quotes the thread's name, and not the path.
  if (quoted.length > 0 && !line.startsWith("Exception in thread")) return quoted.toReversed();
  const socket = /unix:\/\/(\/\S*[^\s.:,])/.exec(line)?.[1];
  const fields = line.split(/: | \(/);
  const cause = fields.findIndex((field) => [READ_ONLY, REFUSED, MISSING].some((pattern) => pattern.test(field)));
  // "cannot create out/a b.txt: Read-only file system", or "connect ENOENT /run/x.sock"
  const before = fields[cause - 1]?.replace(
    /^(cannot|can't|could not|unable to|failed to) \w+( (config|regular) file| to)? /i,
    "",
  );
  const slashed = line.match(/(?<=^|[\s[])[~.]*\/[^\s:,\]]+/g) ?? [];
  const named = before !== undefined && !/^(\w*error|fatal|warning)$/i.test(before) ? [before] : [];
  const plain = named.filter((name) => !/\s[~.]*\//.test(name));
  return [
    ...(socket ? [socket] : []),
    ...plain,
    ...slashed.toReversed().filter((path) => plain.length === 0 || !fields[0]?.includes(path)),
  ];
}

/** The smallest grant that lets the write at `path` through. */
export function writeTargetFor(path: string, rule: PathRule, disk: Disk, home: string): string {
  if (rule.reason === "protected" && !isGitFolder(disk, rule.path)) {
    return (basename(rule.path) === ".git" && gitFoldersOf(disk, dirname(rule.path)).at(-1)) || rule.path;
  }
  const gitFolder = [path, ...ancestorsOf(path)].find((folder) => isGitFolder(disk, folder));
  if (gitFolder) return sharedGitFolder(disk, gitFolder);
  if (disk.entry(path).kind !== "absent") return path;
  const topAbsent = [path, ...ancestorsOf(path)].findLast((part) => disk.entry(part).kind === "absent") ?? path;
  // A new name directly in the home folder is not worth the whole home folder.
  return topAbsent !== path || isWithin(home, dirname(path)) ? topAbsent : dirname(path);
}

export function isBlockedSocket(path: string, { rules, disk }: Scene): boolean {
  return disk.entry(path).kind === "socket" && !writesHost(rules.ruleFor(path)) && rules.at(path)?.reason !== "grant";
}

export function socketDenial(path: string, scene: Scene): Denial {
  const request = { reason: `The sandbox blocked a connection to ${path}`, sockets: [path] };
  return { kind: "read", target: path, request: scene.isGrantable(path) ? request : undefined };
}

function explainWrite(line: string, path: string, scene: Scene): Explanation {
  const { rules, disk, home } = scene;
  const rule = rules.ruleFor(path);
  const reason = `The sandbox blocked writing ${path}`;
  const denial: Denial = { kind: "write", target: path };
  const gitHint = gitProgramHint(rule, isRemoval(line), scene);
  if (gitHint) return { denied: [denial], hint: gitHint };
  const isInGit = [path, ...ancestorsOf(path)].some((folder) => isGitFolder(disk, folder));
  if (rule.reason === "protected" || isInGit) {
    const write = [writeTargetFor(path, rule, disk, home)];
    return { denied: [{ ...denial, request: { reason, write } }] };
  }
  const smallest = smallestWrite(line, path, scene);
  if (smallest) return { denied: [{ ...denial, request: { reason, ...smallest } }] };
  const hint = `Only a grant of all of ${dirname(path)} would allow that. Write a file in place, use $TMPDIR, or ask for without_sandbox.`;
  return { denied: [denial], hint };
}

function explainBlocked(action: "read" | "write", line: string, path: string, scene: Scene): Explanation {
  const rule = scene.rules.ruleFor(path);
  const isPlaceholder = rule.placeholder !== undefined && rule.kind === "absent";
  if (isPlaceholder && isRemoval(line)) {
    const hint = `${rule.path} is a placeholder of the sandbox's. It goes by itself, and needs no grant. A command that failed only on placeholders has done its work.`;
    return { denied: [], hint };
  }
  if (rule.reason === "mask") {
    const hint = `The sandbox cannot ${action} it: ${whyMasked(rule)}. No grant opens it. Ask the person to edit it, or set a variable in the command's env.`;
    return { denied: [{ kind: action, target: path }], hint };
  }
  if (!scene.isGrantable(path)) return { denied: [{ kind: action, target: path }] };
  const { kind } = scene.disk.entry(path);
  if (kind === "socket") return { denied: [socketDenial(path, scene)] };
  if (action === "write") return explainWrite(line, path, scene);
  const reason = `The sandbox blocked reading ${path}`;
  const request = kind === "device" ? { reason, devices: [path] } : { reason, read: [path] };
  return { denied: [{ kind: "read", target: path, request }] };
}

/** For an error that does not tell. A shell words a failed redirection as it does a missing program. */
function wasWriting(line: string, name: string, { script }: Scene): boolean {
  return (
    WRITING.test(line) ||
    script
      .split(">")
      .slice(1)
      .some((after) => after.replace(/^[\s'"]*/, "").startsWith(name))
  );
}

function blockedAction(line: string, name: string, path: string, scene: Scene): "read" | "write" | undefined {
  const rule = scene.rules.ruleFor(path);
  const { kind } = scene.disk.entry(path);
  if (kind === "socket") return isBlockedSocket(path, scene) ? "read" : undefined;
  if (kind === "device" && MISSING.test(line)) return scene.rules.at(path)?.reason === "grant" ? undefined : "read";
  if (isWithin(path, "/proc") || isWithin(path, "/sys") || isWithin(path, "/dev")) return undefined;
  const wasRefused = !scene.usesMounts && REFUSED.test(line) && !READING.test(line);
  const writeFailed = READ_ONLY.test(line) || MKDIR_FAILED.test(line) || wasRefused;
  const hidden = !showsHost(rule) && kind !== "absent" && (rule.reason !== "private" || MISSING.test(line));
  const folder = dirname(path);
  const inHiddenFolder =
    !showsHost(rule) &&
    folder !== rule.path &&
    isWithin(folder, rule.path) &&
    scene.disk.entry(folder).kind === "directory";
  if ((hidden || (inHiddenFolder && MISSING.test(line))) && wasWriting(line, name, scene)) return "write";
  if (inHiddenFolder && READ_ONLY.test(line)) return "write";
  if (hidden && !READ_ONLY.test(line)) return "read";
  // A granted path can be written, but not removed from a read-only folder.
  const { access } = rule.reason === "grant" && isRemoval(line) ? scene.rules.ruleFor(folder) : rule;
  return writeFailed && access !== "read_write" ? "write" : undefined;
}

function explainName(line: string, name: string, scene: Scene): Explanation | undefined {
  try {
    const path = scene.disk.realPath(anchorPath(name, scene));
    const action = blockedAction(line, name, path, scene);
    return action && scene.hostAllows(action, path) ? explainBlocked(action, line, path, scene) : undefined;
  } catch {
    // A command can print any name. One that cannot be examined is not blamed on the sandbox.
    return undefined;
  }
}

/** `sed -i` names only its draft, when the file that it replaces is a mount point. */
function namesIn(line: string, scene: Scene): string[] {
  if (!/^sed: cannot rename .*busy/.test(line)) return pathsIn(line);
  return pathsNamedIn(scene.script, scene).filter((path) => scene.rules.at(path)?.access === "read_only");
}

function explainLine(line: string, scene: Scene): Explanation | undefined {
  for (const name of namesIn(line, scene).slice(0, MAX_PATHS_A_LINE)) {
    const explanation = explainName(line, name, scene);
    if (explanation) return explanation;
  }
  return undefined;
}

/** One for each line of the output that tells of a blocked path. */
export function fileExplanations(output: string, scene: Scene): Explanation[] {
  const lines = output
    .split(/[\r\n]+/)
    .filter((line) => line.length < MAX_LINE_LENGTH && [READ_ONLY, REFUSED, MISSING].some((cause) => cause.test(line)));
  const cwd = realPathOf(folderOf(scene), scene) ?? scene.cwd;
  const explainAnywhere = (line: string): Explanation | undefined =>
    explainLine(line, scene) ?? (cwd === scene.cwd ? undefined : explainLine(line, { ...scene, cwd }));
  return [...new Set(lines)].slice(-MAX_LINES).flatMap((line) => explainAnywhere(line) ?? []);
}

/** Programs in Rust often name no path, so the error cannot be checked against the policy. */
export function readOnlyHint(errors: string): Explanation {
  const isUnnamed = (line: string): boolean =>
    line.includes("Read-only file system (os error 30)") && !line.includes("/");
  const hint = "The sandbox is read-only outside its writable directories. request_access can ask for a path to write.";
  return { denied: [], hint: errors.split("\n").some(isUnnamed) ? hint : undefined };
}

/** `grant` is the host to ask for, if any would help. */
export function credentialDenial(host: string, name: string): Denial {
  const reason = `A program needs the credential ${name} for ${host}`;
  return { kind: "network", target: host, request: { reason, credentials: [name] } };
}

/** For what the proxy has refused. */
export function refusalDenial(host: string, { grant, credential }: Pick<Refusal, "grant" | "credential">): Denial {
  return credential === undefined ? hostDenial(host, grant) : credentialDenial(host, credential);
}

export function hostDenial(host: string, grant: string | undefined): Denial {
  const reason = `The sandbox blocked a connection to ${host}`;
  return { kind: "network", target: host, request: grant === undefined ? undefined : { reason, hosts: [grant] } };
}
