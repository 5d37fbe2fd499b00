// Keeps the mounts of a session's running sandbox equal to a fresh plan.
//
// It remembers what it has mounted, and trusts that only while the kernel still shows a mount at that path and the
// host's entry is the same one. A mount falls off when the host replaces its mount point, as shells do with their
// history files. Nothing is ever unmounted: a wider mount goes on top, and what is narrower ends the sandbox.
import { closeSync, openSync } from "node:fs";
import { unless } from "../../../base/errors.ts";
import type { HostMount } from "../../../os/disk-view.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { listProcesses, O_PATH } from "../../../os/linux.ts";
import { watchMounts } from "../../../os/mount-watch.ts";
import { isMountPoint } from "../../../os/mounts.ts";
import { isWithin } from "../../../os/paths.ts";
import type { Policy } from "../../policy/resolve.ts";
import type { Fit, Needs, ProcessTree, SharedSandbox } from "../backend.ts";
import type { Storage } from "../storage.ts";
import { OutdatedPlan } from "./arguments.ts";
import { findHostSockets } from "./host-sockets.ts";
import type { Keeper } from "./keeper.ts";
import { checkMountCount, makeMountPoints, type Launched } from "./launch.ts";
import { Placeholders } from "./placeholders.ts";
import { missingMounts, planMounts, type Mount, type MountPlan, type Placeholder } from "./plan.ts";
import { withinReach } from "./reach.ts";
import type { FirstProcess } from "./tree.ts";

const isRestriction = (mount: Mount): boolean =>
  mount.type !== "symlink" &&
  mount.type !== "device" &&
  (mount.type !== "bind" || !mount.writable || mount.reason === "protected");

function isSameMount(old: Record<string, unknown> | undefined, now: Record<string, unknown>): boolean {
  return old !== undefined && Object.keys(now).every((key) => old[key] === now[key]);
}

export class LiveMounts implements SharedSandbox {
  readonly tree: ProcessTree;
  readonly multiplexer: string;
  readonly #first: FirstProcess;
  readonly #keeper: Keeper;
  readonly #storage: Storage;
  /** The sandbox's root folder. */
  readonly #root: number;
  readonly #placeholders = new Placeholders();
  /** What is mounted, by path. */
  readonly #mounted = new Map<string, Mount>();
  /** The host's mounts that are known to be read-only inside, unless a rule says otherwise. */
  #hostMounts: Set<string>;
  #masksSockets = true;
  #stopWatching: (() => void) | undefined;

  constructor(launched: Launched & { first: FirstProcess }, hostMounts: HostMount[], keeper: Keeper, storage: Storage) {
    this.tree = launched.tree;
    this.#first = launched.first;
    this.#keeper = keeper;
    this.#storage = storage;
    this.#root = openSync(`/proc/${launched.first.pid}/root`, O_PATH);
    this.multiplexer = `/proc/self/fd/${this.#root}/dev/pts/ptmx`;
    this.#hostMounts = new Set(hostMounts.map(({ id, path }) => `${id} ${path}`));
    this.#record(launched.mounts);
  }

  #record(mounts: readonly Mount[]): void {
    for (const mount of mounts) this.#mounted.set(mount.path, mount);
  }

  #isThere({ type, path }: Mount): boolean {
    // Only a private folder can be locked and still have mounts planned below it.
    return type === "symlink" || (unless(["EACCES"], () => isMountPoint(this.#root, path)) ?? true);
  }

  #holds(mount: Mount): boolean {
    return isSameMount(this.#mounted.get(mount.path), mount) && this.#isThere(mount);
  }

  #plan({ rules, ...rest }: Policy, disk: DiskSnapshot, mayReplace: boolean): MountPlan {
    const hostSockets = this.#masksSockets ? findHostSockets(rules, disk) : [];
    // A mask on a socket is no reason for a new sandbox, so a grant always goes on top of it.
    const staying = [...this.#mounted.values()].filter(({ reason }) => !mayReplace || reason === "socket");
    // A pin is writable already. To mount a grant on it would also lock what a job is still making below it.
    const mounted = new Set(staying.filter(({ reason }) => reason !== "pin").map(({ path }) => path));
    const plan = withinReach(planMounts({ rules, ...rest }, { placeholders: true, hostSockets, mounted }), disk);
    checkMountCount(plan);
    return plan;
  }

  /** Whether it has mounts that a new sandbox would not, such as a pin that keeps a folder from being removed. */
  #hasLeftovers({ mounts }: MountPlan): boolean {
    const planned = new Set(mounts.map(({ path }) => path));
    for (const mount of this.#mounted.values()) {
      if (planned.has(mount.path) || mount.reason === "socket") continue;
      if (this.#isThere(mount)) return true;
      this.#mounted.delete(mount.path);
    }
    return false;
  }

  /** A drive that the host has mounted since the start comes in as writable as it is outside. */
  #newHostMounts({ rules }: Policy, disk: DiskSnapshot): string[] {
    const added = disk.mounts().filter(({ id, path }) => !this.#hostMounts.has(`${id} ${path}`));
    this.#hostMounts = new Set(disk.mounts().map(({ id, path }) => `${id} ${path}`));
    const isOwn = (path: string): boolean => isWithin(path, "/dev") || isWithin(path, "/proc");
    return added.map(({ path }) => path).filter((path) => !isOwn(path) && rules.ruleFor(path).access === "read_only");
  }

  onHostMount(tighten: () => unknown): void {
    this.#stopWatching = watchMounts(() => {
      // A drive that is mounted again may have the same number as before.
      this.#hostMounts.clear();
      tighten();
    });
  }

  #forKeeper(mount: Mount): Mount {
    if (mount.type === "redirect") return { ...mount, target: this.#storage.linkTo(mount.target) };
    if (mount.type === "ignored_folder")
      return { ...mount, type: "bind", source: this.#storage.ignoredFolder(), writable: false };
    if (mount.type !== "data") return mount;
    const { content, isExecutable, ...rest } = mount;
    return { ...rest, type: "bind", source: this.#storage.fileWith(content, isExecutable), writable: false };
  }

  /** Returns whether all is attached. */
  async #attach(planned: Mount[][], readOnly: string[], mayReplace: boolean): Promise<boolean> {
    if (planned.length + readOnly.length === 0) return true;
    // What the host has replaced since the plan would be mounted now, and again for the next plan.
    const now = new DiskSnapshot();
    const trees = planned.filter(([top]) => !top?.identity || now.entry(top.path).identity === top.identity);
    // A job whose working folder is about to be pinned stays on the old mount, so that one is restricted too.
    const early = trees.flatMap(([top, ...below]) =>
      !mayReplace && top?.reason === "pin" ? below.filter(isRestriction).map((mount) => [mount]) : [],
    );
    const outcomes = await this.#keeper.attach({
      sandbox: this.#first,
      trees: [...early, ...trees].map((tree) => tree.map((mount) => this.#forKeeper(mount))),
      readOnly,
      stage: this.#storage.ownFolder("stage"),
    });
    const attached = outcomes.slice(early.length);
    for (const tree of trees.filter((_, index) => attached[index])) this.#record(tree);
    const isDone = (tree: Mount[]): boolean => attached[trees.indexOf(tree)] === true || tree[0]?.reason === "socket";
    return planned.every(isDone);
  }

  async #holdPlaceholders(plan: MountPlan, wanted: readonly Placeholder[]): Promise<Mount[]> {
    makeMountPoints(plan);
    const impossible = await this.#placeholders.hold(wanted);
    return plan.mounts.filter(({ path }) => !impossible.includes(path));
  }

  async prepare(policy: Policy, disk: DiskSnapshot, { unixSockets }: Needs, mayReplace: boolean): Promise<Fit> {
    this.#masksSockets = unixSockets === "own";
    const plan = this.#plan(policy, disk, mayReplace);
    if (mayReplace && this.#hasLeftovers(plan)) return "unfit";
    try {
      const mounts = await this.#holdPlaceholders(plan, plan.placeholders);
      const missing = missingMounts(mounts, (mount) => this.#holds(mount));
      // With no process to see the steps, a folder and what lies below it need not arrive together.
      const trees = mayReplace ? missing.flat().map((mount) => [mount]) : missing;
      return (await this.#attach(trees, this.#newHostMounts(policy, disk), mayReplace)) ? "ready" : "outdated";
    } catch (error) {
      if (error instanceof OutdatedPlan) return "outdated";
      throw error;
    }
  }

  async tighten(policy: Policy, disk: DiskSnapshot): Promise<void> {
    const plan = this.#plan(policy, disk, false);
    // A protected name that a job is just making, as a scaffolder does, is left to it until the next command.
    const isNewName = ({ reason, path }: Mount): boolean => reason === "protected" && !this.#mounted.has(path);
    // The person may have removed the placeholder of a denied or masked path in order to make the real thing.
    const isAbsentDeny = ({ reason, path }: Mount): boolean =>
      (reason === "mask" || (reason === "config" && policy.rules.at(path)?.access === "deny")) &&
      policy.rules.at(path)?.kind === "absent";
    const canWait = (mount: Mount): boolean => mount.reason === "pin" || isNewName(mount) || isAbsentDeny(mount);
    const due = missingMounts(plan.mounts, (mount) => this.#holds(mount)).filter((tree) => !tree.every(canWait));
    const paths = new Set(due.flat().map(({ path }) => path));
    const wanted = plan.placeholders.filter(({ path }) => paths.has(path));
    try {
      const possible = new Set(await this.#holdPlaceholders(plan, wanted));
      const trees = due.map((tree) => tree.filter((mount) => possible.has(mount))).filter((tree) => tree.length > 0);
      await this.#attach(trees, this.#newHostMounts(policy, disk), false);
    } catch (error) {
      // The change that outdated the plan brings another call.
      if (!(error instanceof OutdatedPlan)) throw error;
    }
  }

  rest(): void {
    // The init says that it is alone. Removing a placeholder drops its mount, so the kernel is asked too.
    if (listProcesses(`/proc/self/fd/${this.#root}/proc`).length <= 1) this.#placeholders.release();
  }

  close(): void {
    this.#stopWatching?.();
    this.#placeholders.release();
    closeSync(this.#root);
  }
}
