// Connections that did not go through the proxy: to the host's own servers, and to names that have no DNS here.
import { type HostRules, isAddress, normalizeHost, verdictFor } from "../boundary/policy/hosts.ts";
import { NO_LOCAL_SERVERS } from "../boundary/policy/gaps.ts";
import { listeningPorts } from "../os/loopback.ts";
import type { Denial } from "../protocol/grants.ts";
import { hostDenial, isBlockedSocket, socketDenial } from "./denials.ts";
import { commandText, type Explanation, pathsNamedIn, type Scene } from "./scene.ts";

const LOOK_UP =
  /(?:could not resolve host(?:name)?:?|getaddrinfo (?:EAI_AGAIN|ENOTFOUND)|UnknownHostException:|unable to resolve host address|Failed to resolve|lookup) ['‘]?([\w.-]{1,253}\w)/i;
const LOOK_UP_FAILED = /name resolution|name or service not known|EAI_AGAIN|network is unreachable|ENETUNREACH/i;
/** The proxy's own words for a name that the host cannot find either. */
const PROXY_LOOK_UP = /could not be resolved \(.*/g;

const NOT_CONNECTED =
  /connection ?refused|CONN(ECTION)?_?REFUSED|refused\.|(couldn't|could not|can't|cannot|failed to|unable to) (connect|reach)|connect call failed|connect (EACCES|EPERM)|connection to .{1,200} failed| - no response/i;
/** Python's words for a socket that is hidden, and for a port that Landlock closes. */
const NO_SOCKET = /FileNotFoundError|PermissionError/;
/** `localhost:5432`, `('127.0.0.1', 5432)`, `"localhost" (::1), port 5432` and `host='localhost', port=5432`. */
const LOOPBACK_PORT = /(?:localhost|127\.0\.0\.1|0\.0\.0\.0|::1)\W{1,4}(?:port\W{1,3})?(\d{2,5})(?!\.?\d)/gi;
const PORT_OPTION = /(?:port\W{1,3}|\s-p ?)(\d{2,5})\b/gi;
/** The words of Node, Go, Python, the JVM and Rust for a port that cannot be opened. */
const CANNOT_LISTEN =
  /listen (EPERM|EACCES)|\b(bind|listen)\b[^]{0,300}(not permitted|permission denied)|(not permitted|permission denied).{0,80}\b(bind|listen)\b/i;
/** The statuses with which curl -s, wget -q and nc -z say that they could not connect. */
const SILENT_CLIENTS: [RegExp, number][] = [
  [/\bcurl\b/, 7],
  [/\bwget\b/, 4],
  [/\bnc +-\w*z/, 1],
];

export interface NetworkView {
  hosts: HostRules;
  isReachable: (port: number) => boolean;
}

function portsIn(text: string, pattern: RegExp): number[] {
  return Array.from(text.matchAll(pattern), ([, port]) => Number(port));
}

function hostPortDenial(port: number): Denial {
  const reason = `The sandbox has a loopback of its own, and port ${port} is on the host's`;
  return { kind: "network", target: `localhost:${port}`, request: { reason, host_ports: [port] } };
}

function failedToConnect(output: string, exitCode: number | undefined, { script }: Scene): boolean {
  return (
    NOT_CONNECTED.test(output) || SILENT_CLIENTS.some(([client, code]) => code === exitCode && client.test(script))
  );
}

/** A socket of the host that the command names, where its error does not. */
export function socketDenials(output: string, exitCode: number | undefined, scene: Scene): Denial[] {
  if (!failedToConnect(output, exitCode, scene) && !NO_SOCKET.test(output)) return [];
  return pathsNamedIn(commandText(scene), scene)
    .filter((path) => isBlockedSocket(path, scene) && scene.hostAllows("write", path))
    .map((path) => socketDenial(path, scene));
}

export function listenExplanation(output: string, { hasLocalServers }: Scene): Explanation {
  return { denied: [], hint: !hasLocalServers && CANNOT_LISTEN.test(output) ? NO_LOCAL_SERVERS : undefined };
}

/** A port is blamed only when a program of the host listens on it, or when the sandbox closes it in any case. */
export function portExplanation(
  output: string,
  exitCode: number | undefined,
  scene: Scene,
  { isReachable }: NetworkView,
): Explanation {
  if (!failedToConnect(output, exitCode, scene)) return { denied: [] };
  let ports = portsIn(output, LOOPBACK_PORT);
  if (ports.length === 0) {
    const text = commandText(scene);
    ports = [...portsIn(text, LOOPBACK_PORT), ...portsIn(text, PORT_OPTION)];
  }
  if (ports.length === 0 && /ConnectionRefusedError|ConnectException|os error 111/.test(output)) {
    const hint = "The sandbox has a loopback of its own. If that server is the host's, ask for its port in host_ports.";
    return { denied: [], hint };
  }
  // macOS does not tell which ports are in use.
  const candidates = process.platform === "darwin" && !scene.hasLocalServers ? ports : listeningPorts();
  const onHost = new Set(candidates.filter((port) => ports.includes(port) && !isReachable(port)));
  return { denied: [...onHost].map(hostPortDenial) };
}

/** A look-up of a name that went around the proxy. */
export function lookUpExplanation(printed: string, { hosts }: NetworkView): Explanation {
  const output = printed.replace(PROXY_LOOK_UP, "");
  const named = normalizeHost(LOOK_UP.exec(output)?.[1] ?? "");
  const host = named?.includes(".") && !isAddress(named) ? named : undefined;
  if (host === undefined && !LOOK_UP_FAILED.test(output)) return { denied: [] };
  const verdict = host && verdictFor(hosts, { host, port: 443 });
  return {
    denied: host && verdict !== "allow" ? [hostDenial(host, verdict === "undecided" ? host : undefined)] : [],
    hint: "The sandbox has no DNS and no direct network. Allowed hosts are reached through the proxy that HTTPS_PROXY names (HTTP, CONNECT or SOCKS5), which this program did not use.",
  };
}
