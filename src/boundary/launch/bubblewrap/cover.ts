// A mount falls off when the host replaces its mount point, as shells do with their history files. Stopping every job
// each time would be unbearable, so the mount is made again inside the running namespace.
import { openSync } from "node:fs";
import { within } from "../../../base/async.ts";
import { unless } from "../../../base/errors.ts";
import { pathOf } from "../../../os/linux.ts";
import { ioctl } from "../../../os/native.ts";
import { spawnChild } from "../../../os/spawn.ts";
import type { PathRule } from "../../policy/rules.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";
import { LAUNCHER_ENVIRONMENT, type FindLauncher } from "../launchers.ts";
import { Descriptors } from "./arguments.ts";

const NS_GET_USERNS = 0xb701;

function mountArguments({ path, kind, access, redacted }: PathRule): string[] {
  if (access !== "deny" && redacted === undefined) return ["--rbind", "-o", "ro,nosuid,nodev", path, path];
  if (kind === "directory") return ["-t", "tmpfs", "-o", "ro,mode=111", "tmpfs", path];
  return ["--bind", "-o", "ro,nosuid,nodev", "/dev/null", path];
}

/** The nsenter flags for a process's namespaces, or undefined when they are not the ones that bwrap made. */
function enterFlags(processFolder: string, descriptors: Descriptors): string[] | undefined {
  const open = (flag: string, name: string): { flag: string; owner: string; user: string } => {
    const fd = openSync(`${processFolder}/ns/${name}`, "r");
    const number = descriptors.pass(fd);
    const owner = ioctl(fd, NS_GET_USERNS);
    return { flag: `--${flag}=/proc/self/fd/${number}`, user: descriptors.pass(owner), owner: pathOf(owner) };
  };
  const mount = open("mount", "mnt");
  const pid = open("pid", "pid");
  // A debugger could move the process into a mount namespace where `mount` is the agent's own program.
  return mount.owner === pid.owner ? [mount.flag, pid.flag, `--user=/proc/self/fd/${pid.user}`] : undefined;
}

export async function coverInNamespace(processFolder: string, rule: PathRule, find: FindLauncher): Promise<boolean> {
  const [nsenter, mount] = [find("nsenter"), find("mount")];
  const descriptors = new Descriptors();
  try {
    const flags = unless(["ENOENT", "ESRCH", "EACCES", "EPERM"], () => enterFlags(processFolder, descriptors));
    if (!nsenter || !mount || !flags) return false;
    const argv = [nsenter, ...flags, "--preserve-credentials", "--", mount, "-n", ...mountArguments(rule)];
    const quiet = openSync("/dev/null", "w");
    descriptors.pass(quiet);
    const child = spawnChild({
      file: nsenter,
      argv,
      env: LAUNCHER_ENVIRONMENT,
      stdio: ["/dev/null", quiet, quiet],
      descriptors: descriptors.fds,
    });
    const code = await within(LAUNCH_TIMEOUT_MS, child.exited);
    child.kill();
    return code === 0;
  } finally {
    descriptors.close();
  }
}
