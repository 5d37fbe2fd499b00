// The backend for Linux: namespaces and mounts, made by bubblewrap.
import { unless } from "../../../base/errors.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { landlockAbi, SCOPES_ABI } from "../../../os/landlock.ts";
import { PROFILES } from "../../policy/profiles.ts";
import type { Policy } from "../../policy/resolve.ts";
import type { Backend, BackendContext, Command, Needs, PlanStep, SharedSandbox } from "../backend.ts";
import type { FindLauncher } from "../launchers.ts";
import type { Mounts } from "../storage.ts";
import { filterFor } from "./arguments.ts";
import { missingProgram, NoAnswer } from "./diagnosis.ts";
import { findHostSockets } from "./host-sockets.ts";
import { launch, type Launched, type LaunchSite } from "./launch.ts";
import { Namespaces, type NamespaceOptions } from "./namespaces.ts";
import { sweepPlaceholders } from "./placeholders.ts";
import { planMounts } from "./plan.ts";
import { withinReach } from "./reach.ts";
import type { NamespaceTree } from "./tree.ts";

function need(find: FindLauncher, name: string): string {
  const program = find(name);
  if (program) return program;
  throw missingProgram(name === "bwrap" ? "bubblewrap (bwrap)" : name);
}

/** Overlays need bubblewrap 0.11, and a file system that can hold them. Only trying tells. */
async function openNamespaces(options: NamespaceOptions): Promise<{ namespaces: Namespaces; mounts: Mounts }> {
  try {
    if (options.overlays.length > 0) return { namespaces: await Namespaces.open(options), mounts: "overlay" };
  } catch (error) {
    if (error instanceof NoAnswer) throw error;
  }
  return { namespaces: await Namespaces.open({ ...options, overlays: [] }), mounts: "bind" };
}

function describe(policy: Policy, { unixSockets }: Needs): PlanStep[] {
  const hostSockets = unixSockets === "own" ? findHostSockets(policy.rules, new DiskSnapshot()) : [];
  const plan = planMounts(policy, { placeholders: true, hostSockets });
  const { mounts, placeholders } = withinReach(plan, new DiskSnapshot());
  const steps = mounts.map((mount): PlanStep => {
    const { path, reason } = mount;
    const isPlaceholder = reason !== "pin" && placeholders.some((placeholder) => placeholder.path === path);
    const from = mount.type === "bind" && mount.source !== path ? `, from ${mount.source}` : "";
    const type = mount.type === "bind" && !mount.writable ? "bind_read_only" : mount.type;
    return { type, path, detail: `${reason}${from}${isPlaceholder ? ", on a placeholder" : ""}` };
  });
  const filter = filterFor(policy.rules, { role: "program", unixSockets });
  return [
    { type: policy.rules.ruleFor("/").access === "read_write" ? "bind" : "bind_read_only", path: "/" },
    { type: "dev", path: "/dev" },
    { type: "proc", path: "/proc" },
    ...steps,
    { type: "seccomp", detail: [...new Set(filter.map(({ call }) => call))].join(" ") },
  ];
}

export async function openBubblewrap({ settings, find, storage, oneShot }: BackendContext): Promise<Backend> {
  const { network, unixSockets, profile } = settings;
  const bwrap = need(find, "bwrap");
  const needsKeeper = !oneShot || (network.allow.length > 0 && !network.enabled);
  const { namespaces, mounts = "bind" } =
    needsKeeper || PROFILES[profile].hasPrivateStorage
      ? await openNamespaces({
          bwrap,
          nsenter: need(find, "nsenter"),
          shell: need(find, "sh"),
          overlays: storage.overlays(),
          hasLoopback: !network.enabled,
        })
      : {};
  const keeper = needsKeeper && namespaces ? new (await import("./keeper.ts")).Keeper(namespaces) : undefined;
  // Abstract sockets belong to the network namespace, so sharing the host's shows them. Landlock can still hide them.
  const sharesSockets = network.enabled && unixSockets === "own";
  const scopesSockets = sharesSockets && landlockAbi() >= SCOPES_ABI;
  const site: LaunchSite = { bwrap, namespaces, storage, find, scopesSockets };
  const trees = new Set<NamespaceTree>();
  let closed = false;

  async function start(currentPolicy: () => Policy, command: Command): Promise<Launched> {
    const launched = await launch(site, currentPolicy, command);
    trees.add(launched.tree);
    launched.tree.onGone(() => trees.delete(launched.tree));
    if (closed) await launched.tree.stop();
    return launched;
  }

  async function close(): Promise<void> {
    closed = true;
    for (const tree of trees) tree.kill();
    await Promise.all([...trees].map((tree) => tree.gone));
    await Promise.all([keeper?.close(), namespaces?.close()]);
  }

  // With no keeper, a mask that falls off would stay off.
  for (const part of [keeper, namespaces]) void part?.ended.then(close);

  return {
    name: "bubblewrap",
    gaps: sharesSockets && !scopesSockets ? ["abstract_sockets"] : [],
    notes: [],
    layout: storage.layout(mounts, namespaces?.root ?? ""),
    loopback: namespaces?.hasLoopback ? keeper?.loopback : undefined,
    get closed() {
      return closed;
    },
    launch: async (currentPolicy, command) => (await start(currentPolicy, command)).tree,
    async launchShared(currentPolicy, command) {
      const { LiveMounts } = await import("./live-mounts.ts");
      sweepPlaceholders(currentPolicy());
      const hostMounts = new DiskSnapshot().mounts();
      const { first, ...launched } = await start(currentPolicy, command);
      const unstarted: SharedSandbox = { tree: launched.tree, prepare: () => Promise.resolve("unfit"), close() {} };
      if (!first || !keeper) return unstarted;
      const open = (): SharedSandbox => new LiveMounts({ ...launched, first }, hostMounts, keeper, storage);
      return unless(["ENOENT", "ESRCH", "EACCES"], open) ?? unstarted;
    },
    describe,
    close,
  };
}
