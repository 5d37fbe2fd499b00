// Ubuntu lets only a program with an AppArmor profile use user namespaces. `doctor` offers to give bwrap one.
import { spawnSync } from "node:child_process";
import { PaddockError } from "../../base/errors.ts";
import { APPARMOR_FILE, apparmorProfile, restrictsNamespaces } from "../../boundary/launch/bubblewrap/diagnosis.ts";
import { LAUNCH_TIMEOUT_MS } from "../../boundary/launch/backend.ts";
import { LAUNCHER_ENVIRONMENT, type FindLauncher } from "../../boundary/launch/launchers.ts";
import { realPath } from "../../os/disk.ts";
import { confirm } from "./confirm.ts";

/** Anything else could be syntax in a profile, or a wildcard. */
const PLAIN_PATH = /^[\w./+-]+$/;

function canUseNamespaces(bwrap: string): boolean {
  const args = ["--unshare-all", "--ro-bind", "/", "/", process.execPath, "--version"];
  return spawnSync(bwrap, args, { env: LAUNCHER_ENVIRONMENT, timeout: LAUNCH_TIMEOUT_MS }).status === 0;
}

function runAsRoot(sudo: string, argv: string[], input: string): void {
  // sudo asks for the password on the terminal, and not on its input.
  const { status } = spawnSync(sudo, argv, { input, env: LAUNCHER_ENVIRONMENT, stdio: ["pipe", "ignore", "inherit"] });
  if (status === 0) return;
  const hint = "Run `paddock doctor` again as a user who may use sudo, or ask an administrator.";
  throw new PaddockError("io_error", `\`sudo ${argv.join(" ")}\` failed.`, hint);
}

/** Resolves with whether it has installed the profile. `find` must not find a program that the agent can write. */
export async function offerApparmorProfile(find: FindLauncher): Promise<boolean> {
  if (!restrictsNamespaces()) return false;
  const [bwrap, sudo, tee, parser] = ["bwrap", "sudo", "tee", "apparmor_parser"].map((name) => find(name));
  if (!bwrap || !sudo || !tee || !parser) return false;
  // AppArmor goes by the file, whatever link led to it.
  const file = realPath(bwrap);
  if (!PLAIN_PATH.test(file) || canUseNamespaces(bwrap)) return false;

  const profile = apparmorProfile(file);
  const lines = [
    `AppArmor keeps ${file} from using user namespaces, which the sandbox needs. This profile allows it:`,
    ...profile
      .trimEnd()
      .split("\n")
      .map((line) => `  ${line}`),
    "Every program on this machine can then make user namespaces through bwrap, as on most other distributions.",
  ];
  if (!(await confirm(lines, `Write it to ${APPARMOR_FILE} and load it, with sudo?`))) return false;
  runAsRoot(sudo, [tee, APPARMOR_FILE], profile);
  runAsRoot(sudo, [parser, "-r", APPARMOR_FILE], "");
  return true;
}
