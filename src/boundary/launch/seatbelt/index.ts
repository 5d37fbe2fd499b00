import { isatty } from "node:tty";
import { PaddockError } from "../../../base/errors.ts";
import { OWN_LOOPBACK } from "../../../os/loopback.ts";
import { nameOfTerminal } from "../../../os/pty.ts";
import type { Backend, BackendContext } from "../backend.ts";
import { consolePorts } from "../console-ports.ts";
import { spawnSupervised } from "../direct/supervised.ts";
import { planSeatbelt, seatbeltArguments } from "./profile.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

export function seatbeltFailure(output: string): PaddockError {
  const hint = /sandbox_apply: Operation not permitted/.test(output)
    ? "Paddock is already inside a sandbox, and macOS cannot nest them. Start it from an ordinary terminal."
    : "`paddock doctor` tries each part.";
  return new PaddockError("sandbox_setup_failed", `The sandbox could not start: ${output.trim()}`, hint);
}

export function openSeatbelt({ acceptedGaps, settings, locations }: BackendContext): Backend {
  const sharesLoopback = acceptedGaps.includes("shared_loopback") && !settings.network.enabled;
  const hasServers = sharesLoopback || settings.network.enabled;
  return {
    name: "seatbelt",
    gaps: sharesLoopback ? ["shared_loopback"] : [],
    notes: hasServers ? [] : ["Local servers are off: they need the gap shared_loopback."],
    mounts: "none",
    closed: false,
    viewRoot: "",
    loopback: OWN_LOOPBACK,
    needsCanary: true,
    explainProbe: seatbeltFailure,
    whyNot: ({ kind }) =>
      kind === "port" && !hasServers
        ? "on macOS, local servers need the gap shared_loopback in sandbox.accept_gaps"
        : undefined,
    async launch({ rules }, { argv, cwd, env, stdio, terminal = false, network, unixSockets, resident }) {
      const device = stdio.filter((fd) => fd !== "ignore").find(isatty);
      const options = {
        network,
        unixSockets,
        sharesLoopback: sharesLoopback && !resident,
        closedPorts: consolePorts(locations),
      };
      const plan = planSeatbelt(rules, {
        ...options,
        terminal: device === undefined ? undefined : nameOfTerminal(device),
      });
      // sandbox-exec is a protected system program, so loader variables cannot steer it.
      return spawnSupervised(
        { argv: [SANDBOX_EXEC, ...seatbeltArguments(plan), ...argv], file: SANDBOX_EXEC, cwd, env, terminal },
        stdio,
      );
    },
    sweep() {},
    close: () => Promise.resolve(),
  };
}
