// Signing and ssh fail for want of a key, and name neither the sandbox nor all that they lack. One request gives it all,
// and asks for the agent that holds a key rather than for the key.
import { hash } from "node:crypto";
import { join } from "node:path";
import { gnupgHome } from "../../boundary/policy/gnupg.ts";
import { showsHost } from "../../boundary/policy/rules.ts";
import type { AccessRequest } from "../../protocol/grants.ts";
import { isBlockedSocket } from "../denials.ts";
import { type Explanation, realPathOf, type Scene } from "../scene.ts";

const GPG_FAILED = /gpg failed to sign|gpg: .{0,200}(No secret key|no gpg-agent running|can't connect to the agent)/;
const GPG_PUBLIC_FILES = ["pubring.kbx", "pubring.gpg", "trustdb.gpg", "gpg.conf", "common.conf"];
const Z_BASE_32 = "ybndrfg8ejkmcpqxot1uwisza345h769";
const SSH_KEY = /(?:Couldn't load public key|No private key found for public key|Load key) "?(.{1,1000}?)(?:"|: )/;
const SSH_AGENT_FAILED = /Couldn't get agent socket|Could not open a connection to your authentication agent/;
const SSH_REFUSED = /Permission denied \(publickey/;
const SSH_UNKNOWN_HOST = /Host key verification failed/;
const USUAL_KEYS = ["id_ed25519", "id_ecdsa", "id_rsa"].map((name) => `~/.ssh/${name}`);

const NOTHING: Explanation = { denied: [] };

/** The real paths of those files that are there, and hidden. */
function hiddenOf(names: readonly string[], scene: Scene): string[] {
  const isHidden = (path: string): boolean =>
    scene.disk.entry(path).kind === "file" && !showsHost(scene.rules.ruleFor(path));
  return names
    .flatMap((name) => realPathOf(name, scene) ?? [])
    .filter((path) => isHidden(path) && scene.isGrantable(path));
}

function socketsOf(names: readonly (string | undefined)[], scene: Scene): string[] {
  const paths = names.flatMap((name) => (name && realPathOf(name, scene)) || []);
  return paths.filter((path) => scene.disk.entry(path).kind === "socket");
}

function asking(
  reason: string,
  wanted: Pick<AccessRequest, "read" | "sockets">,
  scene: Scene,
  hint?: string,
): Explanation {
  const read = hiddenOf(wanted.read ?? [], scene);
  const sockets = (wanted.sockets ?? []).filter((path) => isBlockedSocket(path, scene));
  const [target] = [...sockets, ...read];
  if (target === undefined) return NOTHING;
  const request = { reason, ...(read.length > 0 && { read }), ...(sockets.length > 0 && { sockets }) };
  return { denied: [{ kind: "read", target, request }], hint };
}

/** Where there is a runtime folder, gpg keeps its sockets there, under a digest of a home that is not the usual one. */
function gpgSocketFolders(home: string, scene: Scene): string[] {
  const bits = BigInt(`0x${hash("sha1", home).slice(0, 30)}`)
    .toString(2)
    .padStart(120, "0");
  const digest = bits.replace(/.{5}/g, (five) => Z_BASE_32.charAt(parseInt(five, 2)));
  return [
    home,
    join(`/run/user/${process.getuid?.()}/gnupg`, home === join(scene.home, ".gnupg") ? "" : `d.${digest}`),
  ];
}

function gpgExplanation(scene: Scene): Explanation {
  const home = gnupgHome(scene.home, scene.inherited);
  const path = realPathOf(home, scene);
  if (!path || scene.disk.entry(path).kind !== "directory" || showsHost(scene.rules.ruleFor(path))) return NOTHING;
  const running = (name: string): string[] =>
    socketsOf(
      gpgSocketFolders(home, scene).map((folder) => join(folder, name)),
      scene,
    );
  const agent = running("S.gpg-agent");
  if (agent.length > 0) {
    const read = GPG_PUBLIC_FILES.map((name) => join(path, name));
    const reason = "To sign with gpg's agent, which keeps the private key";
    return asking(reason, { read, sockets: [...agent, ...running("S.keyboxd")] }, scene);
  }
  const request = { reason: "To sign with gpg, whose agent is not running", write: [path] };
  return {
    denied: [{ kind: "read", target: path, request: scene.isGrantable(path) ? request : undefined }],
    hint: "That request shows the private keys. If the person first runs `gpg -K`, which starts gpg's agent, a smaller one will do.",
  };
}

function sshExplanation(output: string, scene: Scene): Explanation {
  const agent = socketsOf([scene.inherited.SSH_AUTH_SOCK], scene);
  const isAgentLeft = agent.some((path) => isBlockedSocket(path, scene));
  const hint = "That request shows a private key. With the key in the person's ssh-agent, its socket would do.";
  const key = SSH_KEY.exec(output)?.[1]?.replace(/\.pub$/, "");
  if (key !== undefined || SSH_AGENT_FAILED.test(output)) {
    const publicKey = key === undefined ? [] : [`${key}.pub`];
    const reason = "To sign with an SSH key";
    if (isAgentLeft || key === undefined) return asking(reason, { read: publicKey, sockets: agent }, scene);
    return asking(reason, { read: [...publicKey, key] }, scene, hint);
  }
  const settings = ["~/.ssh/known_hosts", "~/.ssh/config"];
  const first = asking("To log in with ssh", { read: settings, sockets: agent }, scene);
  if (first.denied.length > 0 || !SSH_REFUSED.test(output)) return first;
  return asking("To log in with an SSH key", { read: hiddenOf(USUAL_KEYS, scene).slice(0, 1) }, scene, hint);
}

export function keyExplanation(output: string, scene: Scene): Explanation {
  const isSsh = [SSH_KEY, SSH_AGENT_FAILED, SSH_REFUSED, SSH_UNKNOWN_HOST].some((pattern) => pattern.test(output));
  if (isSsh) return sshExplanation(output, scene);
  return GPG_FAILED.test(output) ? gpgExplanation(scene) : NOTHING;
}
