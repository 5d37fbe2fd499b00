// Names the cause of a failed start, and its fix. It only explains: no decision rests on this text.
import { PaddockError } from "../../../base/errors.ts";
import { readSmallFile } from "../../../os/disk.ts";
import { cannotRun } from "../../../os/find-program.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";

export interface HostFiles {
  /** The text of a file such as a sysctl, if it is there. */
  read(path: string): string | undefined;
}

const HOST: HostFiles = { read: (path) => readSmallFile(path)?.toString().trim() };

const INSTALL =
  "Install it: `sudo apt-get install bubblewrap util-linux` (Debian, Ubuntu), `sudo dnf install bubblewrap util-linux` (Fedora) or `sudo pacman -S bubblewrap` (Arch).";

export const APPARMOR_FILE = "/etc/apparmor.d/paddock-bwrap";

export function apparmorProfile(bwrap: string): string {
  return `abi <abi/4.0>,\nprofile paddock-bwrap ${bwrap} flags=(unconfined) {\n  userns,\n}\n`;
}

export function restrictsNamespaces(host: HostFiles = HOST): boolean {
  return host.read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") === "1";
}

function apparmorFix(bwrap: string): string {
  const profile = apparmorProfile(bwrap).replaceAll("\n", "\\n");
  return `AppArmor lets this program make user namespaces but not use them. At a terminal, \`paddock doctor\` offers to give it a profile. By hand: \`printf '${profile}' | sudo tee ${APPARMOR_FILE} && sudo apparmor_parser -r ${APPARMOR_FILE}\`.`;
}

export function remedyIfNested(host: HostFiles = HOST): string | undefined {
  if (!["bwrap", "paddock-init"].includes(host.read("/proc/1/comm") ?? "")) return undefined;
  return "Paddock is already inside a sandbox, which cannot be nested. Start it from an ordinary terminal.";
}

export function remedyFor(output: string, bwrap: string, host: HostFiles = HOST): string {
  const inContainer = host.read("/.dockerenv") !== undefined || host.read("/run/.containerenv") !== undefined;
  if (host.read("/proc/sys/kernel/osrelease")?.endsWith("-Microsoft")) {
    return "WSL 1 has no Linux namespaces. Convert the distribution: `wsl --set-version NAME 2`.";
  }
  if (/Unknown option/.test(output))
    return "This bubblewrap is too old: it lacks --bind-fd. Install your distribution's update, or version 0.10 or later.";
  const nested = remedyIfNested(host);
  if (nested) return nested;
  if (/mount proc|proc: permission denied/i.test(output)) {
    return "This container masks parts of /proc, so a new one cannot be mounted. Start it with `--security-opt unmask=ALL` (Podman) or `--security-opt systempaths=unconfined` (Docker).";
  }
  if (!/not permitted|permission|namespace|uid map|RTM_NEW/i.test(output)) {
    return `Check that \`${bwrap} --unshare-all --ro-bind / / true\` works in a terminal.`;
  }
  if (host.read("/proc/sys/user/max_user_namespaces") === "0") {
    return "User namespaces are switched off. Allow them: `sudo sysctl user.max_user_namespaces=15000`.";
  }
  if (host.read("/proc/sys/kernel/unprivileged_userns_clone") === "0") {
    return "User namespaces are switched off. Allow them: `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  }
  if (inContainer)
    return "This container's seccomp profile denies user namespaces. Start it with `--security-opt seccomp=unconfined`.";
  if (restrictsNamespaces(host)) return apparmorFix(bwrap);
  return "This process may not use user namespaces, as happens inside another sandbox. Start Paddock from an ordinary terminal.";
}

/** bwrap itself could not start here. */
export class LauncherFailure extends PaddockError {}

export function setupFailure(output: string, bwrap: string): PaddockError {
  const cause = output.trim().split("\n").slice(-3).join(" ") || "it ended without a word";
  return new LauncherFailure("sandbox_setup_failed", `The sandbox could not start: ${cause}`, remedyFor(output, bwrap));
}

export class NoAnswer extends LauncherFailure {}

export function noAnswer(bwrap: string): PaddockError {
  const { code, message, hint } = setupFailure(
    `${bwrap} did not answer within ${LAUNCH_TIMEOUT_MS / 1000} seconds`,
    bwrap,
  );
  return new NoAnswer(code, message, hint);
}

export function missingProgram(name: string): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    `The sandbox needs ${name}, which is not on PATH outside the writable directories.`,
    INSTALL,
  );
}

/** Why a command never ran, from what bwrap printed. */
export function launchFailure(output: string, bwrap: string): PaddockError {
  const program = /^(?:bwrap: execvp|setsid: failed to execute) (.*): (.*)$/m.exec(output);
  if (program) return cannotRun(program[1] ?? "", program[2] ?? "");
  const folder = /^bwrap: Can't chdir to (.*): (.*)$/m.exec(output);
  if (folder)
    return new PaddockError(
      "not_found",
      `${folder[1]} cannot be entered: ${folder[2]}.`,
      "cwd must be a folder that the sandbox can see.",
    );
  return setupFailure(output, bwrap);
}
