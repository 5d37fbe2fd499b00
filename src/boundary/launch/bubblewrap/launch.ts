// Starts bwrap around one program.
import { lstatSync, mkdirSync, unlinkSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { within } from "../../../base/async.ts";
import { ignoreErrors } from "../../../base/channel.ts";
import { PaddockError } from "../../../base/errors.ts";
import { openSocketPair } from "../../../os/descriptors.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import type { LandlockPlan } from "../../../os/landlock.ts";
import { memoryFile } from "../../../os/linux.ts";
import { entryPoint } from "../../../os/locations.ts";
import { readEnd } from "../../../os/pipes.ts";
import { spawnChild, type SpawnedChild } from "../../../os/spawn.ts";
import { asFirstToKill } from "../../../os/usage.ts";
import type { Policy } from "../../policy/resolve.ts";
import { keepsChanging, LAUNCH_TIMEOUT_MS, type Command } from "../backend.ts";
import { orderFor, type LaunchOrder } from "../direct/messages.ts";
import { LAUNCHER_ENVIRONMENT, type FindLauncher } from "../launchers.ts";
import { Descriptors, optionsFile, OutdatedPlan, sandboxOptions, type Site } from "./arguments.ts";
import { noAnswer } from "./diagnosis.ts";
import { findHostSockets, type HostSocket } from "./host-sockets.ts";
import { Placeholders } from "./placeholders.ts";
import { planMounts, type Mount, type MountPlan } from "./plan.ts";
import { withinReach } from "./reach.ts";
import { NamespaceTree, readStatus, type FirstProcess } from "./tree.ts";

// bwrap takes 9,000 arguments, and reads the whole mount table again for each mount.
const MAX_MOUNTS = 2000;
const MAX_PLANS = 20;

export interface LaunchSite extends Site {
  bwrap: string;
  find: FindLauncher;
  /** Whether Landlock can hide the host's abstract sockets from a sandbox that shares its network. */
  scopesSockets: boolean;
}

export interface Launched {
  tree: NamespaceTree;
  /** Undefined when the sandbox was not set up. */
  first: FirstProcess | undefined;
  mounts: readonly Mount[];
}

/** What bwrap runs: the command itself, or one step that bwrap cannot take and then the command. */
function innerCommand({ find, scopesSockets }: LaunchSite, command: Command, descriptors: Descriptors): Command {
  const { argv, terminal = false } = command;
  const isScoped = scopesSockets && command.network === "open";
  if (!isScoped && !terminal) return command;
  const setsid = isScoped ? undefined : find("setsid");
  // BusyBox knows only the short form of --ctty.
  if (setsid) return { ...command, argv: [setsid, "-c", "--", ...argv] };
  const landlock: LandlockPlan | undefined = isScoped ? { scopes: ["abstract_sockets"] } : undefined;
  const order: LaunchOrder = { ...orderFor(command), inSession: !terminal, landlock };
  const orderFile = descriptors.pass(memoryFile(`${JSON.stringify(order)}\n`));
  return { ...command, argv: [process.execPath, entryPoint("launcher"), orderFile], env: {} };
}

/** bwrap reads one byte from `--block-fd` once its mounts are made. A socket that is closed unread is reset. */
function watchSetUp(descriptors: Descriptors): { option: string; isSetUp: Promise<boolean> } {
  const [ours, theirs] = openSocketPair();
  writeSync(ours, "\n");
  const socket = ignoreErrors(new Socket({ fd: ours })).resume();
  const isSetUp = new Promise<boolean>((resolve) => socket.once("close", (hadError) => resolve(!hadError)));
  return { option: descriptors.pass(theirs), isSetUp };
}

async function start(site: LaunchSite, policy: Policy, mounts: readonly Mount[], command: Command): Promise<Launched> {
  const { bwrap, namespaces } = site;
  const descriptors = new Descriptors();
  const statusPipe = readEnd();
  const status = readStatus(statusPipe.stream);
  const { option, isSetUp } = watchSetUp(descriptors);
  let child: SpawnedChild;
  try {
    const signals = ["--json-status-fd", descriptors.pass(statusPipe.childFd), "--block-fd", option];
    const inner = innerCommand(site, command, descriptors);
    const options = optionsFile([...sandboxOptions(site, policy, mounts, inner, descriptors), ...signals]);
    const argv = [...(namespaces?.enter ?? []), bwrap, "--args", descriptors.pass(options), "--", ...inner.argv];
    const stdio = command.stdio.map((fd) => (fd === "ignore" ? "/dev/null" : fd));
    const spawn = (): SpawnedChild =>
      spawnChild({ file: argv[0] ?? bwrap, argv, env: LAUNCHER_ENVIRONMENT, stdio, descriptors: descriptors.fds });
    child = command.role === "helper" ? spawn() : asFirstToKill(spawn);
  } finally {
    descriptors.close();
  }

  const outcome = await within(LAUNCH_TIMEOUT_MS, Promise.all([status.first, isSetUp]));
  if (!outcome) {
    child.kill();
    throw noAnswer(bwrap);
  }
  const first = outcome[1] ? outcome[0] : undefined;
  return { tree: new NamespaceTree(bwrap, child, first, status.exitCode, command.role !== "init"), first, mounts };
}

/** The agent may have left a symlink where a mount is to go. */
export function makeMountPoints({ mountPoints }: MountPlan): void {
  for (const path of mountPoints) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) continue;
    if (stats) unlinkSync(path);
    mkdirSync(path);
  }
}

export function checkMountCount({ mounts }: MountPlan): void {
  if (mounts.length <= MAX_MOUNTS) return;
  const example = mounts[Math.floor(mounts.length / 2)]?.path;
  throw new PaddockError(
    "sandbox_setup_failed",
    `The policy needs ${mounts.length} mounts, such as ${example}, and ${MAX_MOUNTS} is the most.`,
    "Deny a folder in place of the files in it, or start in a smaller folder.",
  );
}

async function launchPlan(site: LaunchSite, policy: Policy, plan: MountPlan, command: Command): Promise<Launched> {
  const placeholders = new Placeholders();
  try {
    checkMountCount(plan);
    makeMountPoints(plan);
    const impossible = await placeholders.hold(plan.placeholders);
    const mounts = plan.mounts.filter(({ path }) => !impossible.includes(path));
    const launched = await start(site, policy, mounts, command);
    launched.tree.onGone(() => placeholders.release());
    return launched;
  } catch (error) {
    placeholders.release();
    throw error;
  }
}

/** bwrap cannot mount on what the host has just removed. The program has not started then, and gets a fresh plan. */
export async function launch(site: LaunchSite, currentPolicy: () => Policy, command: Command): Promise<Launched> {
  const isProgram = command.role === "program";
  const masksSockets = command.role !== "init" && command.unixSockets === "own";
  let hostSockets: HostSocket[] | undefined;
  for (let plans = 0; plans < MAX_PLANS; plans++) {
    const policy = currentPolicy();
    hostSockets ??= masksSockets ? findHostSockets(policy.rules, new DiskSnapshot()) : [];
    const plan = withinReach(planMounts(policy, { placeholders: isProgram, hostSockets }), new DiskSnapshot());
    const launched = await launchPlan(site, policy, plan, command).catch((error: unknown) => {
      if (!(error instanceof OutdatedPlan)) throw error;
    });
    if (launched?.first) return launched;

    await launched?.tree.gone;
    const now = new DiskSnapshot();
    const isSame = ({ path, identity }: HostSocket): boolean => !identity || now.entry(path).identity === identity;
    if (launched && plan.mounts.every(isSame)) return launched;
    // A socket that is bound from here on is one that was bound after the launch.
    hostSockets = hostSockets.filter(isSame);
    command.onReplan?.();
  }
  throw keepsChanging("A path that is mounted");
}
