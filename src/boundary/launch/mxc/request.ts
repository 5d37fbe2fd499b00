// A policy and a command become a request to Microsoft's MXC, by a pure function.
import { hides, type PathRule, type RuleSet } from "../../policy/rules.ts";
import type { WindowsHost } from "./windows-host.ts";

/** The part of the SDK's `ContainerRequest` that Paddock uses. */
export interface MxcRequest {
  command: string;
  workingDirectory: string;
  environment: Record<string, string>;
  inheritDefaultEnvironment: false;
  filesystem: { readwritePaths: string[]; readonlyPaths: string[]; deniedPaths: string[] };
  network: { egress: { default: "allow" | "deny" }; ingress?: { default: "allow"; hostLoopback: "allow" | "deny" } };
  ui?: typeof WINDOWS_UI;
}

// Without `ui`, MXC blocks the window system's calls, and PowerShell makes some as it starts.
const WINDOWS_UI = { disable: false, clipboard: "none", allowInputInjection: false } as const;

export interface MxcCommand {
  line: string;
  cwd: string;
  env: Record<string, string>;
  openNetwork: boolean;
  /** MXC shows only what is listed, so this stands for "all that the person can read". */
  readable: readonly string[];
  /** Absent on Linux. */
  windows?: Pick<WindowsHost, "allowsHostLoopback">;
}

export function planMxc(rules: RuleSet, { line, cwd, env, openNetwork, readable, windows }: MxcCommand): MxcRequest {
  const present = rules
    .sorted()
    .filter((rule) => rule.kind !== "absent" && rule.kind !== "symlink" && rule.reason !== "default");
  const accessOf = (rule: PathRule): PathRule["access"] => (hides(rule) ? "deny" : rule.access);
  const having = (access: PathRule["access"]): string[] =>
    present.filter((rule) => accessOf(rule) === access).map(({ path }) => path);
  const unruled = readable.filter((path) => rules.ruleFor(path).reason === "default");
  const hostLoopback = !windows || windows.allowsHostLoopback ? "allow" : "deny";
  return {
    command: line,
    workingDirectory: cwd,
    environment: env,
    inheritDefaultEnvironment: false,
    filesystem: {
      readwritePaths: having("read_write"),
      readonlyPaths: [...new Set([...unruled, ...having("read_only")])],
      deniedPaths: having("deny"),
    },
    network: openNetwork
      ? { egress: { default: "allow" }, ingress: { default: "allow", hostLoopback } }
      : { egress: { default: "deny" } },
    ...(windows && { ui: WINDOWS_UI }),
  };
}
