// Starts bwrap on a finished list of mounts.
import { within } from "../../../base/async.ts";
import { messageOf } from "../../../base/errors.ts";
import { memoryFile } from "../../../os/linux.ts";
import { compileFilter } from "../../../os/seccomp.ts";
import { spawnChild, type Child } from "../../../os/spawn.ts";
import type { Policy } from "../../policy/resolve.ts";
import { LAUNCH_TIMEOUT_MS, type Command, type Exit, type ProcessTree, type Setting } from "../backend.ts";
import { LAUNCHER_ENVIRONMENT, type FindLauncher } from "../launchers.ts";
import { seccompRules } from "../seccomp.ts";
import { argumentsFile, mountArguments, type Descriptors } from "./arguments.ts";
import { launchFailure, setupFailure } from "./diagnosis.ts";
import type { Keeper } from "./keeper.ts";
import type { Placeholders } from "./placeholders.ts";
import type { Mount } from "./plan.ts";
import { readStatus } from "./status.ts";
import { NamespaceTree } from "./tree.ts";

export interface LaunchSite {
  bwrap: string;
  /** With none, the command has namespaces of its own, and ends with this process. */
  keeper: Keeper | undefined;
  find: FindLauncher;
  scopesSockets: boolean;
}

export interface Start {
  policy: Policy;
  command: Setting & Pick<Command, "argv">;
  mounts: readonly Mount[];
  options?: string[];
  /** These two are taken over, whatever happens. */
  descriptors: Descriptors;
  placeholders: Placeholders;
}

const filters: Partial<Record<Command["unixSockets"], Buffer>> = {};

function optionsOf({ keeper }: LaunchSite, { policy, command, mounts, options = [], descriptors }: Start): string[] {
  const { network, unixSockets, cwd, env } = command;
  return [
    ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"],
    network === "open" || keeper?.loopback ? [] : ["--unshare-net"],
    keeper ? [] : ["--die-with-parent"],
    mountArguments(mounts, policy.rules.ruleFor("/").access === "read_write", keeper?.root ?? "", descriptors),
    ["--seccomp", descriptors.pass(memoryFile((filters[unixSockets] ??= compileFilter(seccompRules(unixSockets)))))],
    ["--chdir", cwd, "--clearenv", ...options],
    ...Object.entries(env).map(([name, value]) => ["--setenv", name, value]),
  ].flat();
}

function spawnBwrap({ keeper, bwrap }: LaunchSite, options: string[], { command, descriptors }: Start): Child {
  const line = [
    ...(keeper?.enter ?? []),
    bwrap,
    "--args",
    descriptors.pass(argumentsFile(options)),
    "--",
    ...command.argv,
  ];
  try {
    return spawnChild({
      file: line[0] ?? "",
      argv: line,
      env: LAUNCHER_ENVIRONMENT,
      stdio: command.stdio.map((fd) => (fd === "ignore" ? "/dev/null" : fd)),
      descriptors: descriptors.fds,
    });
  } catch (error) {
    throw setupFailure(messageOf(error), bwrap);
  }
}

async function exitOf(child: Child, exitCode: Promise<number | undefined>, bwrap: string): Promise<Exit> {
  const code = (await exitCode) ?? ((await child.exited) > 128 ? await child.exited : undefined);
  // Past 128, the program was killed together with its launcher, as when the keeper dies.
  return code === undefined
    ? { started: false, explain: (stderr) => launchFailure(stderr, bwrap) }
    : { started: true, code };
}

function neverStarted(exited: Promise<Exit>): ProcessTree {
  const gone = exited.then(() => {});
  return {
    exited,
    gone,
    lingers: () => gone.then(() => false),
    signal() {},
    stop: () => gone,
    cover: () => Promise.resolve(true),
  };
}

export async function startBwrap(site: LaunchSite, start: Start): Promise<ProcessTree> {
  const { bwrap, keeper, find } = site;
  const { descriptors, placeholders } = start;
  const release = (): void => placeholders.release();
  try {
    const [status, sync] = [descriptors.pipe(), descriptors.pipe()];
    const { first, exitCode } = readStatus(status.stream);
    const child = spawnBwrap(
      site,
      [...optionsOf(site, start), "--json-status-fd", status.number, "--sync-fd", sync.number],
      start,
    );
    descriptors.close();

    const exited = exitOf(child, exitCode, bwrap);
    const started = await within(
      LAUNCH_TIMEOUT_MS,
      first.then((value) => ({ value })),
    );
    if (!started) {
      child.kill();
      throw setupFailure(`${bwrap} did not answer within ${LAUNCH_TIMEOUT_MS / 1000} seconds`, bwrap);
    }
    if (!started.value) return neverStarted(exited.finally(release));
    return new NamespaceTree({
      procFolder: `${keeper?.root ?? ""}/proc`,
      first: started.value,
      exited,
      synced: sync.closed,
      find,
      release,
    });
  } catch (error) {
    descriptors.close();
    release();
    throw error;
  }
}
