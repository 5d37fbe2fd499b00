// What the person is told before a grant that is worth more than it looks.
import { isWithin } from "../../os/paths.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Disk } from "../../os/disk-view.ts";
import { isAddress, isLocalName, splitPort } from "./hosts.ts";
import { findSecretFiles } from "./secret-files.ts";
import { cautionOfWriting, dangerOfWriting, NO_SANDBOX, type Surroundings } from "./write-dangers.ts";

const POWERFUL_SOCKET =
  /docker|podman|containerd|crio|lxd|incus|libvirt|systemd|dbus|\/bus$|tmux|screen|X11|wayland|vscode|nvim|emacs|_interop$/i;
const RAW_DEVICE = /^\/dev\/(sd|vd|xvd|nvme|mmc|dm-|md|loop|disk|mapper|k?mem|port|u?input)/;
/** These lie among the private keys. */
const PUBLIC_KEYS = /\/(\.ssh\/(known_hosts|[^/]+\.pub)|pubring\.(kbx|gpg)|trustdb\.gpg)$/;
/** SSH, Docker, and the debuggers of Chrome and Node. */
const COMMAND_PORTS = [22, 2375, 2376, 9222, 9229];

function secretWarning(path: string, { secrets }: Surroundings, disk: Disk): string | undefined {
  const files = findSecretFiles(secrets, disk, { gitConfigs: [] });
  const isSecret = files.some((file) => isWithin(path, disk.realPath(file.path)));
  return isSecret ? `${path} holds secrets, which the agent will be able to read.` : undefined;
}

function portWarning(port: number): string | undefined {
  return COMMAND_PORTS.includes(port) ? `${NO_SANDBOX}: the usual program on port ${port} runs commands.` : undefined;
}

function hostWarnings(pattern: string): (string | undefined)[] {
  if (pattern.startsWith("*") && !/\..*\./.test(pattern)) return [`${pattern} covers hosts that anybody can own.`];
  const [host, port] = splitPort(pattern);
  if (!isAddress(host) && !isLocalName(host)) return [];
  const address = `${pattern} is an address, maybe of this machine or its network.`;
  if (port === undefined) return [`${address} Every port of it is opened.`];
  return [address, /^(127\.|\[::1\]|0\.0\.0\.0)/.test(host) ? portWarning(port) : undefined];
}

function warningsOf({ kind, target }: Grant, surroundings: Surroundings, disk: Disk): (string | undefined)[] {
  switch (kind) {
    case "write":
      return [
        dangerOfWriting(target, surroundings, disk) ?? cautionOfWriting(target, surroundings, disk),
        secretWarning(target, surroundings, disk),
      ];
    case "read":
      return PUBLIC_KEYS.test(target) ? [] : [secretWarning(target, surroundings, disk)];
    case "socket":
      return POWERFUL_SOCKET.test(target)
        ? [`${NO_SANDBOX}: the program behind ${target} runs anything that it is asked to.`]
        : [`The program behind ${target} acts for the agent, with your rights and keys.`];
    case "device":
      return RAW_DEVICE.test(target)
        ? [`${NO_SANDBOX}: ${target} gives raw access to a disk, memory or the keyboard.`]
        : [];
    case "host":
      return hostWarnings(target);
    case "host_port":
      return [portWarning(Number(target))];
    case "env":
      return [`The agent will see the value of ${target}, and can keep it, print it, or send it to an allowed host.`];
    case "credential":
      return [`The agent can act as you wherever the credential ${target} is valid. It will not see the token.`];
    case "port":
      return [];
  }
}

export function dangersOf(grant: Grant, surroundings: Surroundings, disk: Disk): string[] {
  return warningsOf(grant, surroundings, disk).filter((warning) => warning !== undefined);
}

/** Whether writing there gives away a secret, or runs code outside the sandbox with no further step by the person. */
export function isDangerousToWrite(path: string, surroundings: Surroundings, disk: Disk): boolean {
  return (dangerOfWriting(path, surroundings, disk) ?? secretWarning(path, surroundings, disk)) !== undefined;
}
