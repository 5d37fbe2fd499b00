import { isatty } from "node:tty";
import { OWN_LOOPBACK } from "../../../os/loopback.ts";
import { nameOfTerminal } from "../../../os/pty.ts";
import { NO_LOCAL_SERVERS, type GapName } from "../../policy/gaps.ts";
import type { Policy } from "../../policy/resolve.ts";
import type { Backend, BackendContext, Command, Needs, ProcessTree, SharedSandbox } from "../backend.ts";
import { consolePorts } from "../console-ports.ts";
import { spawnSupervised } from "../direct/supervised.ts";
import type { Layout } from "../storage.ts";
import { markerRule, newMarker } from "./marker.ts";
import { planSeatbelt, seatbeltArguments, type SeatbeltPlan } from "./profile.ts";
import { UserFolders } from "./user-folders.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** The JVM reaches 127.0.0.1 as ::ffff:127.0.0.1, which Seatbelt's `localhost` does not match. */
function withJavaOnIpv4(layout: Layout, { settings, inherited }: BackendContext): Layout {
  if (settings.network.enabled) return layout;
  const options = layout.variables.JAVA_TOOL_OPTIONS ?? inherited.JAVA_TOOL_OPTIONS ?? "";
  const JAVA_TOOL_OPTIONS = `-Djava.net.preferIPv4Stack=true ${options}`.trim();
  return { ...layout, variables: { ...layout.variables, JAVA_TOOL_OPTIONS } };
}

export function openSeatbelt(context: BackendContext): Backend {
  const { acceptedGaps, settings, locations, storage, warn } = context;
  const sharesMemory = acceptedGaps.includes("shared_memory");
  const sharesLoopback = acceptedGaps.includes("shared_loopback") && !settings.network.enabled;
  const hasServers = sharesLoopback || settings.network.enabled;
  const gaps: GapName[] = [];
  if (sharesLoopback) gaps.push("shared_loopback");
  if (sharesMemory) gaps.push("shared_memory");
  const userFolders = new UserFolders(warn);

  function planFor({ rules }: Policy, needs: Needs, isHelper: boolean): SeatbeltPlan {
    return planSeatbelt(rules, {
      network: needs.network,
      hasAllowedHost: needs.hasAllowedHost,
      unixSockets: needs.unixSockets,
      terminal: needs.terminalDevice,
      sharesLoopback: sharesLoopback && !isHelper,
      sharesMemory,
      closedPorts: consolePorts(locations),
    });
  }

  function start(plan: SeatbeltPlan, { argv, cwd, env, stdio, terminal = false }: Command): ProcessTree {
    const marker = newMarker();
    const marked = { ...plan, profile: `${plan.profile}\n${markerRule(marker)}` };
    // sandbox-exec is a protected system program, so loader variables cannot steer it.
    const line = [SANDBOX_EXEC, ...seatbeltArguments(marked), ...argv];
    return spawnSupervised({ argv: line, file: SANDBOX_EXEC, cwd, env, terminal, marker }, stdio);
  }

  return {
    name: "seatbelt",
    gaps,
    notes: hasServers ? [] : [NO_LOCAL_SERVERS],
    layout: withJavaOnIpv4(userFolders.addTo(storage.layout("none", "")), context),
    closed: false,
    loopback: OWN_LOOPBACK,
    needsCanary: true,
    whyNot: ({ kind }) =>
      kind === "port" && !hasServers
        ? "on macOS, local servers need a session that was started with -c 'sandbox.accept_gaps=[shared_loopback]'"
        : undefined,
    async launch(currentPolicy, command) {
      const device = command.stdio.filter((fd) => fd !== "ignore").find(isatty);
      const needs = { ...command, terminalDevice: device === undefined ? undefined : nameOfTerminal(device) };
      return start(planFor(currentPolicy(), needs, command.role === "helper"), command);
    },
    async launchShared(currentPolicy, command) {
      const plan = planFor(currentPolicy(), command, false);
      // The profile names its terminal, and that name goes to the person's next one. So no other command fits it.
      const prepare: SharedSandbox["prepare"] = async (policy, _, needs) =>
        JSON.stringify(planFor(policy, needs, false)) === JSON.stringify(plan) ? "ready" : "unfit";
      return { tree: start(plan, command), prepare, close() {} };
    },
    describe(policy, needs) {
      const { profile, parameters } = planFor(policy, needs, false);
      return [
        ...profile.split("\n").map((detail) => ({ type: "rule", detail })),
        ...Object.entries(parameters).map(([detail, path]) => ({ type: "parameter", path, detail })),
      ];
    },
    close: async () => userFolders.remove(),
  };
}
