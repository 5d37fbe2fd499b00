// The backend for where there are no namespaces, as in a default Docker container.
import { PaddockError } from "../../../base/errors.ts";
import { DiskSnapshot, realPath } from "../../../os/disk.ts";
import { landlockAbi, NETWORK_ABI, SCOPES_ABI, TRUNCATE_ABI, type LandlockPlan } from "../../../os/landlock.ts";
import { OWN_LOOPBACK } from "../../../os/loopback.ts";
import { isWithin } from "../../../os/paths.ts";
import { compileFilter } from "../../../os/seccomp.ts";
import { asFirstToKill } from "../../../os/usage.ts";
import type { Grant } from "../../../protocol/grants.ts";
import { NO_LOCAL_SERVERS, NO_NEW_NAMES, type GapName } from "../../policy/gaps.ts";
import { formatGlob } from "../../policy/globs.ts";
import type { Policy } from "../../policy/resolve.ts";
import type { Backend, BackendContext, Command, Needs, ProcessTree, SharedSandbox } from "../backend.ts";
import { consolePorts } from "../console-ports.ts";
import { orderFor, type LaunchOrder } from "../direct/messages.ts";
import { spawnSupervised } from "../direct/supervised.ts";
import { landlockSeccompRules, type NetworkMode } from "./filter.ts";
import { fitTest } from "./fit.ts";
import { planPaths } from "./plan.ts";

export interface LandlockTraits {
  gaps: GapName[];
  network: NetworkMode;
}

function tooOld(abi: number, what: string, linux: string, hint: string): PaddockError {
  const has = abi === 0 ? "has no Landlock" : `has Landlock ABI ${abi}`;
  return new PaddockError(
    "sandbox_setup_failed",
    `This kernel ${has}; ${what} needs Linux ${linux} or later, with Landlock on.`,
    hint,
  );
}

/** What Landlock can do for these settings. Some gaps open only when accepted; until then that feature is off. */
export function landlockTraits(
  abi: number,
  { settings, hasWritableRoot, acceptedGaps }: Pick<BackendContext, "settings" | "hasWritableRoot" | "acceptedGaps">,
): LandlockTraits {
  if (abi < TRUNCATE_ABI) throw tooOld(abi, "confining writes", "6.2", "Use bubblewrap, or a newer kernel.");
  const accepts = (gap: GapName): boolean => acceptedGaps.includes(gap);
  const needsProxy = settings.network.allow.length > 0;
  const byPorts = needsProxy || (accepts("proxy_port") && abi >= NETWORK_ABI);
  const network = settings.network.enabled
    ? "open"
    : accepts("shared_loopback")
      ? "loopback"
      : byPorts
        ? "ports"
        : "none";
  if (network === "ports" && abi < NETWORK_ABI)
    throw tooOld(abi, "a proxy", "6.7", "Accepting the gap shared_loopback also gives one.");
  const inForce: [GapName, boolean][] = [
    ["protected_paths", hasWritableRoot],
    ["file_metadata", true],
    ["proxy_port", network === "ports"],
    ["shared_loopback", network === "loopback"],
    ["shared_memory", accepts("shared_memory")],
    ["signals", abi < SCOPES_ABI],
  ];
  return { gaps: inForce.filter(([, holds]) => holds).map(([gap]) => gap), network };
}

function whyNot({ kind }: Grant, network: NetworkMode): string | undefined {
  if (kind === "socket") return "the landlock backend allows no Unix sockets";
  if (kind === "port" && network !== "loopback")
    return "on landlock, local servers need the gap shared_loopback in sandbox.accept_gaps";
  return ["host", "host_port", "credential"].includes(kind) && network === "none"
    ? "on landlock, the network needs the gap proxy_port or shared_loopback in sandbox.accept_gaps"
    : undefined;
}

function notesFor({ settings, workspace, locations }: BackendContext, network: NetworkMode): string[] {
  const denies = [...settings.filesystem.deny, ...[...settings.denyGlobs, ...settings.masks].map(formatGlob)];
  const denied = denies.find((path) => isWithin(path, workspace));
  const hasTmp = settings.filesystem.read_write.some((root) => isWithin("/tmp", root));
  const notes = [
    hasTmp && !isWithin(locations.temporary, "/tmp")
      ? "On Landlock there are no Unix sockets."
      : "On Landlock there are no Unix sockets and no /tmp; $TMPDIR is writable.",
  ];
  if (network === "none" || network === "ports") notes.push(NO_LOCAL_SERVERS);
  if (denied) notes.push(`${NO_NEW_NAMES} in the folders above ${denied}, since Landlock could not hide it otherwise.`);
  return notes;
}

export function openLandlock(context: BackendContext): Backend {
  const { locations, storage } = context;
  const abi = landlockAbi();
  const { gaps, network } = landlockTraits(abi, context);
  const sharesMemory = gaps.includes("shared_memory");

  function planFor({ rules }: Policy, needs: Needs, mode: NetworkMode): LandlockPlan {
    const paths = planPaths(rules, new DiskSnapshot(), sharesMemory);
    if (needs.terminalDevice) paths.push({ path: needs.terminalDevice, access: "device" });
    return {
      paths,
      ports: mode === "ports" && needs.network !== "open" ? needs.network : undefined,
      scopes: abi >= SCOPES_ABI ? ["abstract_sockets", "signals"] : [],
    };
  }

  const closedPorts = (): number[] => (network === "loopback" ? consolePorts(locations) : []);

  function start(policy: Policy, command: Command): ProcessTree {
    const mode = command.role === "helper" ? "none" : network;
    const order: LaunchOrder = {
      ...orderFor(command),
      landlock: planFor(policy, command, mode),
      seccomp: compileFilter(landlockSeccompRules(mode, sharesMemory)).toString("base64"),
      brokered: mode === "loopback" ? { closedPorts: closedPorts() } : undefined,
    };
    const spawn = (): ProcessTree => spawnSupervised(order, command.stdio);
    return command.role === "helper" ? spawn() : asFirstToKill(spawn);
  }

  return {
    name: "landlock",
    gaps,
    notes: notesFor(context, network),
    layout: { ...storage.layout("none", ""), dividesFolders: true },
    closed: false,
    loopback: network === "none" ? undefined : OWN_LOOPBACK,
    whyNot: (grant) => whyNot(grant, network),
    launch: async (currentPolicy, command) => start(currentPolicy(), command),
    async launchShared(currentPolicy, command) {
      const first = { policy: currentPolicy(), disk: new DiskSnapshot(), needs: command, closedPorts: closedPorts() };
      const fits = fitTest(first, realPath(locations.home));
      const prepare: SharedSandbox["prepare"] = async (policy, disk, needs, mayReplace) =>
        fits({ policy, disk, needs, closedPorts: closedPorts() }, mayReplace) ? "ready" : "unfit";
      return { tree: start(first.policy, command), prepare, close() {} };
    },
    describe(policy, needs) {
      const { paths = [], ports = [], scopes } = planFor(policy, needs, network);
      const calls = new Set(landlockSeccompRules(network, sharesMemory).map(({ call }) => call));
      return [
        ...paths.map(({ path, access }) => ({ type: access, path })),
        ...ports.map((port) => ({ type: "connect", detail: String(port) })),
        ...scopes.map((detail) => ({ type: "scope", detail })),
        { type: "seccomp", detail: [...calls].join(" ") },
      ];
    },
  };
}
