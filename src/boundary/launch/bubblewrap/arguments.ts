import { closeSync, constants, openSync } from "node:fs";
import { PaddockError, unless } from "../../../base/errors.ts";
import { memoryFile, O_PATH, pathOf } from "../../../os/linux.ts";
import { readEnd, type PipeEnd } from "../../../os/pipes.ts";
import type { Mount } from "./plan.ts";

/** The descriptors that a launcher inherits, after its three streams. */
export class Descriptors {
  readonly fds: number[] = [];

  /** Takes ownership of `fd`. Returns its number, as an argument. */
  pass(fd: number): string {
    this.fds.push(fd);
    return String(fd);
  }

  /** A pipe for the launcher to write to. */
  pipe(): PipeEnd & { number: string } {
    const end = readEnd();
    end.stream.resume();
    return { ...end, number: this.pass(end.childFd) };
  }

  close(): void {
    for (const fd of this.fds.splice(0)) closeSync(fd);
  }
}

export function changedDuringLaunch(path: string): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    `${path} changed while the sandbox was being set up.`,
    "Run the command again.",
  );
}

// A running job could swap a folder for a symlink between the plan and the mount. So a source is opened, checked and
// handed over as a descriptor, and bwrap verifies that it mounted that very file.
function openSource(viewRoot: string, path: string): number {
  const fd = unless(["ENOENT", "ENOTDIR", "ELOOP"], () => openSync(viewRoot + path, O_PATH | constants.O_RDONLY));
  if (fd !== undefined && pathOf(fd) === path) return fd;
  if (fd !== undefined) closeSync(fd);
  throw changedDuringLaunch(path);
}

function argumentsFor(mount: Mount, viewRoot: string, descriptors: Descriptors): string[] {
  switch (mount.type) {
    case "bind":
      return [
        mount.writable ? "--bind-fd" : "--ro-bind-fd",
        descriptors.pass(openSource(viewRoot, mount.source)),
        mount.path,
      ];
    case "awaited_file":
      return ["--file", mount.fd, mount.path];
    case "device":
      return ["--dev-bind", mount.path, mount.path];
    case "mask_folder":
      return ["--perms", mount.listable ? "0755" : "0111", "--tmpfs", mount.path];
    case "mask_file":
      // A device on a mount without device access: every open fails.
      return ["--ro-bind", "/dev/null", mount.path];
    case "data":
      return ["--ro-bind-data", descriptors.pass(memoryFile(mount.content)), mount.path];
    case "symlink":
      return ["--symlink", mount.target, mount.path];
  }
}

export function mountArguments(
  mounts: readonly Mount[],
  rootIsWritable: boolean,
  viewRoot: string,
  descriptors: Descriptors,
): string[] {
  return [
    [rootIsWritable ? "--bind" : "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    // For root, bwrap leaves the kernel's settings writable.
    process.getuid?.() === 0 ? ["--ro-bind", "/proc/sys", "/proc/sys"] : [],
    ...mounts.map((mount) => argumentsFor(mount, viewRoot, descriptors)),
    // Last, since mount points are made in them.
    ...mounts.map((mount) => (mount.type === "mask_folder" ? ["--remount-ro", mount.path] : [])),
  ].flat();
}

/** Arguments as `--args` reads them, which keeps them out of every process listing. */
export function argumentsFile(args: readonly string[]): number {
  const broken = args.find((argument) => argument.includes("\0"));
  if (broken !== undefined) {
    throw new PaddockError(
      "invalid_argument",
      `${JSON.stringify(broken)} holds a NUL character.`,
      "No path or variable can hold one.",
    );
  }
  return memoryFile(`${args.join("\0")}\0`);
}
