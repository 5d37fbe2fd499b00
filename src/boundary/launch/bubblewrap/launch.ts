import { existsSync } from "node:fs";
import type { Policy } from "../../policy/resolve.ts";
import { memoryFile } from "../../../os/linux.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Command, ProcessTree } from "../backend.ts";
import { type LaunchOrder, orderFor } from "../direct/messages.ts";
import { Descriptors } from "./arguments.ts";
import { Placeholders } from "./placeholders.ts";
import { preparePlan, socketsToMask } from "./prepare.ts";
import { withSecondTry } from "./second-try.ts";
import { type LaunchSite, startBwrap } from "./start.ts";

/** What bwrap runs: the command itself, or one step that bwrap cannot take and then the command. */
function innerCommand({ find, scopesSockets }: LaunchSite, command: Command, descriptors: Descriptors): Command {
  const { argv, terminal } = command;
  const scoped = scopesSockets && command.network === "open";
  if (!scoped && !terminal) return command;
  const setsid = scoped ? undefined : find("setsid");
  if (setsid) return { ...command, argv: [setsid, "--ctty", "--", ...argv] };
  const order: LaunchOrder = {
    ...orderFor(command),
    landlock: scoped ? { scopes: ["abstract_sockets"] } : undefined,
  };
  return {
    ...command,
    argv: [process.execPath, entryPoint("launcher"), descriptors.pass(memoryFile(`${JSON.stringify(order)}\n`))],
    env: {},
  };
}

async function launchOnce(site: LaunchSite, policy: Policy, command: Command, sockets: string[]): Promise<ProcessTree> {
  const [placeholders, descriptors] = [new Placeholders(), new Descriptors()];
  const plan = preparePlan(policy, !command.resident, sockets);
  const impossible = await placeholders.hold(plan.placeholders);
  const mounts = plan.mounts.filter((mount) => !impossible.includes(mount.path));
  return startBwrap(site, {
    policy,
    command: innerCommand(site, command, descriptors),
    mounts,
    descriptors,
    placeholders,
  });
}

export async function launch(site: LaunchSite, policy: Policy, command: Command): Promise<ProcessTree> {
  const sockets = socketsToMask(policy, command);
  const first = await launchOnce(site, policy, command, sockets);
  if (sockets.length === 0) return first;
  // Host programs remove their sockets at any moment, and bwrap cannot mask one that has gone.
  return withSecondTry(command.stdio, first, (stdio) => {
    if (sockets.every((path) => existsSync(path))) return undefined;
    command.onRetry?.();
    return launch(site, policy, { ...command, stdio });
  });
}
