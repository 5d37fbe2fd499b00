// What the person is told before a grant that is worth more than it looks.
import { basename, join } from "node:path";
import { ancestorsOf, isWithin } from "../../os/paths.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Disk } from "./disk.ts";
import { isGitFolder } from "./git.ts";
import { isAddress } from "./hosts.ts";
import { PROFILES } from "./profiles.ts";
import { findSecretFiles } from "./secret-files.ts";
import type { SecretLocations } from "./secrets.ts";

// prettier-ignore
const START_UP = [
  ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile", ".zshrc", ".zshenv", ".zprofile",
  ".zlogin", ".oh-my-zsh", ".config/fish", ".config/autostart", ".config/systemd", ".config/environment.d", ".config/git",
  ".config/nvim", ".vimrc", ".vim", ".gitconfig", ".npmrc", ".xprofile", ".xinitrc", ".tmux.conf", ".ssh", ".local/bin", "bin",
  "Library/LaunchAgents",
];
const SYSTEM = ["/etc", "/usr", "/bin", "/sbin", "/lib", "/boot", "/var/spool/cron"];
const POWERFUL_SOCKET =
  /docker|podman|containerd|crio|lxd|incus|libvirt|systemd|dbus|\/bus$|tmux|screen|X11|wayland|vscode|nvim/i;
const NO_SANDBOX = "This is as good as no sandbox";

export interface Surroundings {
  home: string;
  secrets: SecretLocations;
  searchPath: readonly string[];
}

const overlaps = (a: string, b: string): boolean => isWithin(a, b) || isWithin(b, a);

function dangerOfWriting(path: string, { home, searchPath }: Surroundings, disk: Disk): string | undefined {
  const touches = (names: readonly string[]): boolean => names.some((name) => overlaps(path, disk.realPath(name)));
  if (isWithin(home, path)) return `${NO_SANDBOX}: ${path} holds your home folder, with every start-up file.`;
  if (touches([...START_UP.map((name) => join(home, name)), ...SYSTEM]))
    return `${NO_SANDBOX}: what is written in ${path} runs outside it, as a start-up file or a program.`;
  if (touches(searchPath)) return `${NO_SANDBOX}: ${path} holds programs on your PATH.`;
  if (isGitFolder(disk, path))
    return "Hooks and config stay read-only. The agent can still rewrite history, and add a nested repository or a rebase plan that your own git would act on.";
  if (ancestorsOf(path).some((folder) => isGitFolder(disk, folder)))
    return `${NO_SANDBOX}: ${path} can make your own git run any program.`;
  const isTrusted = [path, ...ancestorsOf(path)].some((part) => PROFILES.agent.protectedNames.includes(basename(part)));
  return isTrusted ? `Programs outside the sandbox run or trust what is in ${path}.` : undefined;
}

export function dangersOf({ kind, target }: Grant, surroundings: Surroundings, disk: Disk): string[] {
  const secret = (): string[] =>
    findSecretFiles(surroundings.secrets, disk, { gitConfigs: [] }).some(({ path }) =>
      isWithin(target, disk.realPath(path)),
    )
      ? [`${target} holds secrets, which the agent will be able to read.`]
      : [];
  switch (kind) {
    case "write":
      return [dangerOfWriting(target, surroundings, disk) ?? [], secret()].flat();
    case "read":
      return secret();
    case "socket":
      return POWERFUL_SOCKET.test(target)
        ? [`${NO_SANDBOX}: the program behind ${target} runs anything that it is asked to.`]
        : [`The program behind ${target} acts for the agent, with your rights and keys.`];
    case "device":
      return /^\/dev\/(sd|vd|xvd|nvme|mmc|dm-|md|loop|disk|mapper|k?mem|port|u?input)/.test(target)
        ? [`${NO_SANDBOX}: ${target} gives raw access to a disk, memory or the keyboard.`]
        : [];
    case "host":
      if (target.startsWith("*") && !/\..*\./.test(target)) return [`${target} covers hosts that anybody can own.`];
      return isAddress(target.replace(/:\d+$/, ""))
        ? [`${target} is an address, maybe of this machine or its network.`]
        : [];
    case "host_port":
      return ["22", "2375", "2376", "9222", "9229"].includes(target)
        ? [`${NO_SANDBOX}: the usual program on port ${target} runs commands.`]
        : [];
    case "port":
      return [];
  }
}
