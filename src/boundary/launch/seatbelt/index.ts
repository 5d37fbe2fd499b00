import { isatty } from "node:tty";
import { OWN_LOOPBACK } from "../../../os/loopback.ts";
import { nameOfTerminal } from "../../../os/pty.ts";
import type { Policy } from "../../policy/resolve.ts";
import type { Backend, BackendContext, Command, Needs, ProcessTree, SharedSandbox } from "../backend.ts";
import { consolePorts } from "../console-ports.ts";
import { spawnSupervised } from "../direct/supervised.ts";
import { planSeatbelt, seatbeltArguments, type SeatbeltPlan } from "./profile.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

export function openSeatbelt({ acceptedGaps, settings, locations, storage }: BackendContext): Backend {
  const sharesLoopback = acceptedGaps.includes("shared_loopback") && !settings.network.enabled;
  const hasServers = sharesLoopback || settings.network.enabled;

  function planFor({ rules }: Policy, needs: Needs, isHelper: boolean): SeatbeltPlan {
    return planSeatbelt(rules, {
      network: needs.network,
      unixSockets: needs.unixSockets,
      terminal: needs.terminalDevice,
      sharesLoopback: sharesLoopback && !isHelper,
      closedPorts: consolePorts(locations),
    });
  }

  function start(plan: SeatbeltPlan, { argv, cwd, env, stdio, terminal = false }: Command): ProcessTree {
    // sandbox-exec is a protected system program, so loader variables cannot steer it.
    const line = [SANDBOX_EXEC, ...seatbeltArguments(plan), ...argv];
    return spawnSupervised({ argv: line, file: SANDBOX_EXEC, cwd, env, terminal }, stdio);
  }

  return {
    name: "seatbelt",
    gaps: sharesLoopback ? ["shared_loopback"] : [],
    notes: hasServers ? [] : ["Local servers are off: they need the gap shared_loopback."],
    layout: storage.layout("none", ""),
    closed: false,
    loopback: OWN_LOOPBACK,
    needsCanary: true,
    whyNot: ({ kind }) =>
      kind === "port" && !hasServers
        ? "on macOS, local servers need the gap shared_loopback in sandbox.accept_gaps"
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
  };
}
