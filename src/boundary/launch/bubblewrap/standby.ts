// Most of a short command's time is bwrap's set-up, so the next command's sandbox is made ahead. bwrap stops before the
// placeholders, which exist only while a command runs, and waits there for a file: a one-line script that becomes the
// program. It is used only if nothing that its plan came from has changed.
import { closeSync, constants, openSync, readFileSync, readSync, writeSync } from "node:fs";
import { isWithin } from "../../../os/paths.ts";
import type { Policy } from "../../policy/resolve.ts";
import { KIB } from "../../../base/limits.ts";
import { commandLine } from "../../../base/text.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { duplicate, native, unless } from "../../../os/libc.ts";
import { openSocketPair } from "../../../os/linux.ts";
import type { Command, Setting, Standby } from "../backend.ts";
import { Descriptors } from "./arguments.ts";
import { Placeholders } from "./placeholders.ts";
import type { Mount, MountPlan } from "./plan.ts";
import { preparePlan, socketsToMask } from "./prepare.ts";
import { type LaunchSite, startBwrap } from "./start.ts";

const [SHELL, SCRIPT] = ["/bin/sh", "/dev/.command"];
// What a socket takes without waiting.
const MAX_SCRIPT_BYTES = 32 * KIB;
const shutdown = native("int shutdown(int, int)");

/** A mount that the host has made since would be writable inside. */
function conditionsOf(sockets: readonly string[], { cwd, env, stdio, network }: Setting): string {
  const disk = new DiskSnapshot();
  return JSON.stringify([
    sockets.map((path) => [path, disk.entry(path).identity]),
    cwd,
    env,
    stdio,
    network === "open",
    readFileSync("/proc/self/mountinfo", "utf8"),
  ]);
}

/** A script that cannot run must fail as bwrap tells it, not as the shell does. So only binaries go this way. */
function isBinary(file: string): boolean {
  const fd = unless(["ENOENT", "EACCES", "ENOTDIR", "ELOOP", "ENXIO"], () =>
    openSync(file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY),
  );
  if (fd === undefined) return false;
  const magic = Buffer.alloc(4);
  unless(["EAGAIN", "EISDIR", "ESPIPE"], () => readSync(fd, magic, 0, 4, 0));
  closeSync(fd);
  return magic.toString("latin1") === "\x7fELF";
}

/** The mounts with the wait in their midst. Undefined unless each placeholder is an empty folder with nothing below it. */
function deferPlaceholders({ mounts, placeholders }: MountPlan, wait: Mount): Mount[] | undefined {
  const isPlain = placeholders.every(
    ({ path, content }) => content === undefined && mounts.filter((mount) => isWithin(mount.path, path)).length === 1,
  );
  const isLate = (mount: Mount): boolean => placeholders.some(({ path }) => path === mount.path);
  const late = mounts
    .filter(isLate)
    .map(({ path, type }): Mount => ({ type: "mask_folder", path, listable: type === "bind" }));
  return isPlain ? [...mounts.filter((mount) => !isLate(mount)), wait, ...late] : undefined;
}

export async function standBy(site: LaunchSite, policy: Policy, setting: Setting): Promise<Standby | undefined> {
  // A shell drops variables with odd names, and resets these.
  const passesShell = Object.keys(setting.env).every(
    (name) => /^[A-Za-z_]\w*$/.test(name) && !["IFS", "OPTIND", "PPID"].includes(name),
  );
  const needsLauncher = site.scopesSockets && setting.network === "open";
  if (!passesShell || needsLauncher || policy.rules.ruleFor(new DiskSnapshot().realPath(SHELL)).access === "deny")
    return undefined;
  const sockets = socketsToMask(policy, setting);
  const conditions = conditionsOf(sockets, setting);
  const plan = preparePlan(policy, true, sockets);

  const [placeholders, descriptors] = [new Placeholders(), new Descriptors()];
  const [ours = -1, theirs = -1] = openSocketPair();
  const mounts = deferPlaceholders(plan, { type: "awaited_file", path: SCRIPT, fd: descriptors.pass(theirs) });
  // bwrap holds our end too, and closes it after one byte. So this process's death is no go-ahead: only `shutdown` is.
  const options = ["--block-fd", descriptors.pass(duplicate(ours))];
  writeSync(theirs, "\n");
  const command = { ...setting, argv: [SHELL, SCRIPT] };
  const tree =
    mounts &&
    (await startBwrap(site, { policy, command, mounts, options, descriptors, placeholders }).catch(() => undefined));
  if (!tree) {
    descriptors.close();
    closeSync(ours);
    return undefined;
  }
  let waiting = true;
  void tree.exited.then(() => {
    waiting = false;
    closeSync(ours);
  });

  async function start(now: Policy, wanted: Command): Promise<typeof tree> {
    const script = `exec ${commandLine(wanted.argv)}\n`;
    const fits =
      !wanted.terminal &&
      /^[^-]/.test(wanted.argv[0] ?? "") &&
      Buffer.byteLength(script) <= MAX_SCRIPT_BYTES &&
      isBinary(wanted.file);
    if (!fits || now !== policy || conditionsOf(socketsToMask(now, wanted), wanted) !== conditions) return undefined;
    if (!waiting || (await placeholders.hold(plan.placeholders)).length > 0) return undefined;
    if (!waiting) {
      placeholders.release();
      return undefined;
    }
    writeSync(ours, script);
    shutdown(ours, 1);
    return tree;
  }
  return { start, discard: () => tree.stop() };
}
