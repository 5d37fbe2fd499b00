// A plan and a command become bwrap's options.
import { closeSync, constants, openSync } from "node:fs";
import { unless } from "../../../base/errors.ts";
import { holdsNul } from "../../../os/find-program.ts";
import { memoryFile, O_PATH, pathOf } from "../../../os/linux.ts";
import { compileFilter, type SeccompRule } from "../../../os/seccomp.ts";
import type { Policy } from "../../policy/resolve.ts";
import { writesHost, type RuleSet } from "../../policy/rules.ts";
import type { Command } from "../backend.ts";
import { NO_MOUNT_NAMESPACES, seccompRules } from "../seccomp.ts";
import type { Storage } from "../storage.ts";
import type { Namespaces } from "./namespaces.ts";
import type { Mount } from "./plan.ts";

/** The descriptors that a launcher inherits, after its three streams. */
export class Descriptors {
  readonly fds: number[] = [];

  /** Takes ownership of `fd`. Returns its number, as an argument. */
  pass(fd: number): string {
    this.fds.push(fd);
    return String(fd);
  }

  close(): void {
    for (const fd of this.fds.splice(0)) closeSync(fd);
  }
}

/** The disk is no longer what a plan was made for. */
export class OutdatedPlan extends Error {}

export interface Site {
  /** The session's namespaces. With none, the sandbox makes its own. */
  namespaces: Namespaces | undefined;
  storage: Storage;
}

// A running job could swap a folder for a symlink between the plan and the mount. So a source is opened, checked and
// handed over as a descriptor, and bwrap verifies that it mounted that very file.
function openSource({ namespaces }: Site, path: string): number {
  const fd = unless(["ENOENT", "ENOTDIR", "ELOOP"], () =>
    openSync((namespaces?.root ?? "") + path, O_PATH | constants.O_RDONLY),
  );
  if (fd !== undefined && pathOf(fd) === path) return fd;
  if (fd !== undefined) closeSync(fd);
  throw new OutdatedPlan(path);
}

function optionsFor(mount: Mount, site: Site, descriptors: Descriptors): string[] {
  const { path } = mount;
  switch (mount.type) {
    case "bind":
      return [mount.writable ? "--bind-fd" : "--ro-bind-fd", descriptors.pass(openSource(site, mount.source)), path];
    case "data": {
      const copy = site.storage.fileWith(mount.content, mount.isExecutable);
      return ["--ro-bind-fd", descriptors.pass(openSource(site, copy)), path];
    }
    case "ignored_folder":
      return ["--ro-bind-fd", descriptors.pass(openSource(site, site.storage.ignoredFolder())), path];
    case "redirect":
      throw new Error("bwrap cannot mount a symlink.");
    case "device":
      return ["--dev-bind", path, path];
    case "mask_folder":
      return ["--perms", mount.listable ? "0755" : "0111", "--tmpfs", path];
    case "mask_file":
      // This is a device on a mount without device access, so every open fails.
      return ["--ro-bind", "/dev/null", path];
    case "symlink":
      return ["--symlink", mount.target, path];
    case "pin_link":
      return [];
  }
}

/** A sandbox that can write nothing of the host's has no mount point to lose. An init may be given a folder later. */
export function filterFor(rules: RuleSet, { role, unixSockets }: Pick<Command, "role" | "unixSockets">): SeccompRule[] {
  const mayWrite = role === "init" || rules.sorted().some(writesHost);
  return [...seccompRules(unixSockets), ...(mayWrite ? NO_MOUNT_NAMESPACES : [])];
}

export function sandboxOptions(
  site: Site,
  { rules }: Policy,
  mounts: readonly Mount[],
  { role, network, unixSockets, cwd, env }: Command,
  descriptors: Descriptors,
): string[] {
  const hasNetwork = network === "open" || (site.namespaces?.hasLoopback && role !== "helper");
  const masks = mounts.filter(({ type }) => type === "mask_folder").map(({ path }) => path);
  return [
    ["--unshare-user", "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())],
    ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--new-session", "--die-with-parent"],
    hasNetwork ? [] : ["--unshare-net"],
    role === "init" ? ["--as-pid-1"] : [],
    [rules.ruleFor("/").access === "read_write" ? "--bind" : "--ro-bind", "/", "/"],
    ["--dev", "/dev", "--proc", "/proc"],
    // For root, bwrap leaves the kernel's settings writable.
    process.getuid?.() === 0 ? ["--ro-bind", "/proc/sys", "/proc/sys"] : [],
    // One command must not be able to remove /dev/stdin or /dev/fd for all the later ones.
    role === "init" ? ["--tmpfs", "/dev/shm"] : [],
    ...mounts.map((mount) => optionsFor(mount, site, descriptors)),
    // These come last, since mount points are made in them.
    ...[...masks, ...(role === "init" ? ["/dev"] : [])].map((path) => ["--remount-ro", path]),
    ["--seccomp", descriptors.pass(memoryFile(compileFilter(filterFor(rules, { role, unixSockets }))))],
    ["--chdir", cwd, "--clearenv"],
    ...Object.entries(env).map(([name, value]) => ["--setenv", name, value]),
  ].flat();
}

/** Options as `--args` reads them, which keeps them out of every process listing. */
export function optionsFile(options: readonly string[]): number {
  const broken = options.find((option) => option.includes("\0"));
  if (broken !== undefined) throw holdsNul(broken);
  return memoryFile(`${options.join("\0")}\0`);
}
