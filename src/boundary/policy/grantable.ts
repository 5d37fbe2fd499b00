import { isWithin } from "../../os/paths.ts";
import { isPathGrant, type Grant } from "../../protocol/grants.ts";
import { isPaddocksOwn, isRemoved } from "./environment.ts";
import type { HostFacts } from "./host-facts.ts";
import type { Policy } from "./resolve.ts";
import { denyingEntry, type Settings } from "./settings.ts";

function whyVariableNeverGranted(name: string, settings: Settings): string | undefined {
  if (isPaddocksOwn(name)) return "it is Paddock's own";
  return isRemoved(name, settings) ? "the configuration removes it" : undefined;
}

/** Why no answer of the person's can allow a grant. Undefined when one can. */
export function whyNeverGranted(
  grant: Grant,
  settings: Settings,
  host: HostFacts,
  { rules }: Policy,
): string | undefined {
  const { kind, target } = grant;
  if (kind === "host") return settings.network.deny.includes(target) ? `the configuration denies ${target}` : undefined;
  if (kind === "env") return whyVariableNeverGranted(target, settings);
  if (!isPathGrant(grant)) return undefined;

  const isInWorkspace = isWithin(target, host.workspace);
  const configFolders = host.configFolders.filter((folder) => !(isInWorkspace && isWithin(host.workspace, folder)));
  const trusted = kind === "write" ? host.trusted : [];
  const own = [...host.stateFolders, ...configFolders, ...trusted].find((path) => isWithin(target, path));
  if (own) return `${own} is Paddock's own`;
  if (isWithin(target, "/proc")) return "each sandbox has a /proc of its own";

  const rule = rules.ruleFor(target);
  // The rule may be for another name of the path, or for the target of a link that is denied.
  const isHidden = rule.access === "deny";
  if (isHidden && rule.reason === "paddock" && !isInWorkspace) return `${rule.path} is Paddock's own`;
  const denied = denyingEntry(settings, target) ?? (isHidden && rule.reason === "config" ? rule.path : undefined);
  if (denied) return `the configuration denies ${denied}`;
  if (rule.reason === "mask") return `the configuration masks ${rule.path}, so that its secret values stay outside`;
  if (rule.backing && rule.path === target)
    return `the sandbox has a private ${target}; a path below it can be granted`;
  return kind === "socket" && settings.unixSockets === "none" ? "the configuration has unix_sockets: none" : undefined;
}
