// Infers from a command's output what the sandbox blocked. A line of output only nominates a path: the policy decides
// whether it was blocked, so an ordinary failure is never blamed on the sandbox.
import { basename, dirname } from "node:path";
import type { AccessRequest, Denial } from "../protocol/grants.ts";
import type { Disk } from "../os/disk-view.ts";
import { gitFoldersOf, isGitFolder, sharedGitFolder } from "../boundary/policy/git.ts";
import { isAddress, normalizeHost } from "../boundary/policy/hosts.ts";
import { ancestorsOf, anchorPath, isWithin, type Origin } from "../os/paths.ts";
import { type PathRule, type RuleSet, showsHost, writesHost } from "../boundary/policy/rules.ts";

const MAX_DENIALS = 8;
const MAX_LINES = 60;
const MAX_LINE_LENGTH = 1500;
const MAX_PATHS_A_LINE = 8;

const READ_ONLY = /read-only file ?system|EROFS|resource busy|EBUSY/i;
const REFUSED = /permission denied|not permitted|EACCES|EPERM/i;
const MISSING = /no such file|directory nonexistent|ENOENT|connection refused|ECONNREFUSED|cannot connect/i;
const WRITING = /^(tee|mkdir):|cannot (create|touch|make)|(unable|failed) to (create|write)|for writing/i;
const READING = /^(cat|ls|head|tail|grep|rg|find|less|wc|stat|du):|for reading|cannot (access|read|open directory)/i;

export interface Scene extends Origin {
  rules: RuleSet;
  /** The host's. */
  disk: Disk;
  /** Whether the person could do it with no sandbox. */
  hostAllows(action: "read" | "write", path: string): boolean;
  /** Whether the person could grant it. */
  isGrantable(path: string): boolean;
  /** The command as it was given. */
  script: string;
  /** Whether a blocked write fails as "Read-only file system". Elsewhere it is "Permission denied". */
  usesMounts: boolean;
}

/** What in a message may be a path, the likelier first. */
function pathsIn(line: string): string[] {
  const quoted = Array.from(line.matchAll(/(?<!\w)['"`‘“]([^'"`’”]+)['"`’”]/g), ([, path = ""]) => path);
  if (quoted.length > 0) return quoted.toReversed();
  const socket = /unix:\/\/(\/\S*[^\s.:,])/.exec(line)?.[1];
  const fields = line.split(/: | \(/);
  const cause = fields.findIndex((field) => [READ_ONLY, REFUSED, MISSING].some((pattern) => pattern.test(field)));
  // "cannot create out/a b.txt: Read-only file system", or "connect ENOENT /run/x.sock"
  const before = fields[cause - 1]?.replace(
    /^(cannot|can't|could not|unable to|failed to) \w+( (config|regular) file| to)? /i,
    "",
  );
  const slashed = line.match(/(?<=^|\s)[~.]*\/[^\s:,]+/g) ?? [];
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

export function requestFor(
  action: "read" | "write",
  path: string,
  scene: Pick<Scene, "rules" | "disk" | "home">,
): AccessRequest {
  const { rules, disk, home } = scene;
  const reason = `The sandbox blocked ${action === "read" ? "reading" : "writing"} ${path}`;
  const { kind } = disk.entry(path);
  if (kind === "socket") return { reason, sockets: [path] };
  if (kind === "device") return { reason, devices: [path] };
  if (action === "read") return { reason, read: [path] };
  return { reason, write: [writeTargetFor(path, rules.ruleFor(path), disk, home)] };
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
  const isSpecial = (kind === "socket" && !writesHost(rule)) || (kind === "device" && MISSING.test(line));
  if (isSpecial) return scene.rules.at(path)?.reason === "grant" ? undefined : "read";
  if (isWithin(path, "/proc") || isWithin(path, "/sys") || isWithin(path, "/dev")) return undefined;
  const writeFailed = READ_ONLY.test(line) || (!scene.usesMounts && REFUSED.test(line) && !READING.test(line));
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
  return writeFailed && rule.access !== "read_write" ? "write" : undefined;
}

function denialOf(line: string, name: string, scene: Scene): Denial | undefined {
  try {
    const path = scene.disk.realPath(anchorPath(name, scene));
    const kind = blockedAction(line, name, path, scene);
    if (!kind || !scene.hostAllows(kind, path)) return undefined;
    return { kind, target: path, request: scene.isGrantable(path) ? requestFor(kind, path, scene) : undefined };
  } catch {
    // A command can print any name. One that cannot be examined is not blamed on the sandbox.
    return undefined;
  }
}

function firstDenialIn(line: string, scene: Scene): Denial | undefined {
  for (const name of pathsIn(line).slice(0, MAX_PATHS_A_LINE)) {
    const denial = denialOf(line, name, scene);
    if (denial) return denial;
  }
  return undefined;
}

export function fileDenials(output: string, scene: Scene): Denial[] {
  const lines = output
    .split(/[\r\n]+/)
    .filter((line) => line.length < MAX_LINE_LENGTH && [READ_ONLY, REFUSED, MISSING].some((cause) => cause.test(line)));
  const found = new Map<string, Denial>();
  for (const line of [...new Set(lines)].slice(-MAX_LINES)) {
    const denial = firstDenialIn(line, scene);
    if (!denial) continue;
    // Paths that one request would open are told once.
    const key = JSON.stringify({ ...denial.request, reason: denial.request ? "" : denial.target });
    if (!found.has(key)) found.set(key, denial);
  }
  return [...found.values()].slice(0, MAX_DENIALS);
}

const LOOK_UP =
  /(?:could not resolve host(?:name)?:?|getaddrinfo (?:EAI_AGAIN|ENOTFOUND)|UnknownHostException:|unable to resolve host address|Failed to resolve|lookup) ['‘]?([\w.-]{1,253}\w)/i;
const LOOK_UP_FAILED = /name resolution|name or service not known|EAI_AGAIN|network is unreachable|ENETUNREACH/i;

/** Whether the output tells of a name look-up that went around the proxy, and the name if it gives one. */
export function failedLookUp(output: string): { host: string | undefined } | undefined {
  const host = normalizeHost(LOOK_UP.exec(output)?.[1] ?? "");
  if (host?.includes(".") && !isAddress(host)) return { host };
  return LOOK_UP_FAILED.test(output) ? { host: undefined } : undefined;
}

/** The loopback ports that the output says could not be reached. */
export function refusedPorts(output: string): number[] {
  if (!/refused|couldn't connect|could not connect/i.test(output)) return [];
  const mentions = output.matchAll(/(?:localhost|127\.0\.0\.1|::1)\W{0,3}(?:port )?(\d{2,5})\b/g);
  return [...new Set(Array.from(mentions, ([, port]) => Number(port)))];
}

/** `grant` is the host to ask for, if any would help. */
export function hostDenial(host: string, grant: string | undefined): Denial {
  const reason = `The sandbox blocked a connection to ${host}`;
  return { kind: "network", target: host, request: grant === undefined ? undefined : { reason, hosts: [grant] } };
}
