// Turns a command's output into what the sandbox blocked, with the request that would allow it.
import { accessSync, constants } from "node:fs";
import { unless } from "../base/errors.ts";
import type { Sandbox } from "../boundary/launch/sandbox.ts";
import { whyNeverGranted } from "../boundary/policy/grantable.ts";
import { verdictFor, type HostRules } from "../boundary/policy/hosts.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import type { DiskSnapshot } from "../os/disk.ts";
import { listeningPorts } from "../os/loopback.ts";
import { ancestorsOf } from "../os/paths.ts";
import type { Denial } from "../protocol/grants.ts";
import { failedLookUp, fileDenials, hostDenial, refusedPorts, type Scene } from "./denials.ts";
import { LimitedDisk } from "./limited-disk.ts";

/** How much of the end of a stream is searched. */
export const EXPLAINED_BYTES = 32 * 1024;

export interface Explanation {
  denied: Denial[];
  hint?: string;
}

export interface Outcome {
  script: string;
  cwd: string;
  stdout: string;
  stderr: string;
  failed: boolean;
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
    rules: policy.rules,
    usesMounts: sandbox.backend?.layout.hasMounts ?? true,
    hostAllows: (action, path) => hostAllows(disk, action, path),
    isGrantable: (path) =>
      whyNeverGranted({ kind: "write", target: path }, settings, sandbox.host, policy) === undefined,
  };
}

function networkExplanation(output: string, hosts: HostRules, isReachable: (port: number) => boolean): Explanation {
  const ports = refusedPorts(output).filter((port) => !isReachable(port));
  const onHost = ports.length > 0 ? listeningPorts().filter((port) => ports.includes(port)) : [];
  const denied = [...new Set(onHost)].map((port): Denial => ({
    kind: "network",
    target: `localhost:${port}`,
    request: { reason: `The sandbox has a loopback of its own, and port ${port} is on the host's`, host_ports: [port] },
  }));
  const lookUp = failedLookUp(output);
  if (!lookUp) return { denied };
  const verdict = lookUp.host && verdictFor(hosts, { host: lookUp.host, port: 443 });
  if (lookUp.host && verdict !== "allow")
    denied.push(hostDenial(lookUp.host, verdict === "undecided" ? lookUp.host : undefined));
  return {
    denied,
    hint: "The sandbox has no DNS and no direct network. Allowed hosts are reached through the proxy that HTTPS_PROXY names (HTTP, CONNECT or SOCKS5), which this program did not use.",
  };
}

export function explain(
  sandbox: Sandbox,
  settings: Settings,
  outcome: Outcome,
  network: { hosts: HostRules; isReachable: (port: number) => boolean },
): Explanation {
  const { stdout, stderr, failed } = outcome;
  // A command that succeeded may have printed a log. git, though, warns of a blocked write and exits 0.
  const output = failed ? `${stdout}\n${stderr}` : stderr;
  if (output.trim() === "" || sandbox.backend?.name === "none") return { denied: [] };
  const files = fileDenials(output, sceneOf(sandbox, settings, outcome));
  if (!failed || settings.network.enabled) return { denied: files };
  const { denied, hint } = networkExplanation(output, network.hosts, network.isReachable);
  return { denied: [...files, ...denied], hint };
}
