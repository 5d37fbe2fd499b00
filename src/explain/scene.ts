// What an explanation goes by: the policy, the host's disk, and what the command was given and printed.
import type { Variables } from "../boundary/policy/environment.ts";
import { type RuleSet, showsHost, writesHost } from "../boundary/policy/rules.ts";
import type { Disk } from "../os/disk-view.ts";
import { anchorPath, type Origin } from "../os/paths.ts";
import type { Denial } from "../protocol/grants.ts";

const MAX_WORDS = 40;
const MAX_SOURCES = 3;
const MAX_SOURCE_LENGTH = 16_000;
const SOURCE_FILE = /\.([cm]?[jt]s|py|rb|php|pl|go|java|(ba)?sh)$/;

export interface Explanation {
  denied: Denial[];
  hint?: string;
}

export interface Scene extends Origin {
  rules: RuleSet;
  /** The host's. */
  disk: Disk;
  /** The person's own variables. No value of theirs may enter an explanation. */
  inherited: Variables;
  /** Whether the person could do it with no sandbox. */
  hostAllows(action: "read" | "write", path: string): boolean;
  /** Whether the person could grant it. */
  isGrantable(path: string): boolean;
  /** Whether a program may listen on the loopback. */
  hasLocalServers: boolean;
  /** The command as it was given. */
  script: string;
  /** Whether a blocked write fails as "Read-only file system". Elsewhere it is "Permission denied". */
  usesMounts: boolean;
}

/** Undefined for a name that cannot be examined: a command can print any, and that is not blamed on the sandbox. */
export function realPathOf(name: string, scene: Scene): string | undefined {
  try {
    const path = scene.disk.realPath(anchorPath(name, scene));
    scene.disk.entry(path);
    return path;
  } catch {
    return undefined;
  }
}

/** The real paths that the words of a command or a program may stand for. */
export function pathsNamedIn(text: string, scene: Scene): string[] {
  const quoted = Array.from(text.matchAll(/['"]([^'"\n]*)(?=['"])/g), ([, words = ""]) => words);
  const words = [...text.split(/[\s'"`=:;,?|&<>()]+/), ...quoted].filter((word) => /[./]/.test(word));
  const names = [...new Set(words)].slice(0, MAX_WORDS).map((word) => word.replace(/^\$\{?HOME\}?\//, "~/"));
  return [...new Set(names.flatMap((name) => realPathOf(name, scene) ?? []))];
}

/** The command, and the project's scripts that it names. Many errors do not say what the program was trying to reach. */
export function commandText(scene: Scene): string {
  const isSource = (path: string): boolean => {
    const rule = scene.rules.ruleFor(path);
    return SOURCE_FILE.test(path) && showsHost(rule) && (rule.reason === "workspace" || writesHost(rule));
  };
  const sources = pathsNamedIn(scene.script, scene).filter(isSource).slice(0, MAX_SOURCES);
  return [scene.script, ...sources.map((path) => scene.disk.read(path)?.slice(0, MAX_SOURCE_LENGTH) ?? "")].join("\n");
}

/** The folder that a script moves to, as far as its text tells. */
export function folderOf({ script }: Scene): string {
  return /\b(?:(?:git|make) +-C|cd|pushd) +(["']?)([^\s"';&|]+)\1/.exec(script)?.[2] ?? ".";
}
