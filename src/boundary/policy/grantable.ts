import { type Grant, isPathGrant } from "../../protocol/grants.ts";
import { isWithin } from "../../os/paths.ts";
import type { Ground, Policy } from "./resolve.ts";
import type { Settings } from "./settings.ts";

/** Why no answer of the person's can allow a grant. Undefined when one can. */
export function whyNeverGranted(
  grant: Grant,
  settings: Settings,
  ground: Pick<Ground, "sealed" | "hidden" | "trusted" | "workspace">,
  { rules }: Policy,
): string | undefined {
  const { kind, target } = grant;
  if (kind === "host") return settings.network.deny.includes(target) ? `the configuration denies ${target}` : undefined;
  if (!isPathGrant(grant)) return undefined;
  const rule = rules.ruleFor(target);
  const hidden = ground.hidden.filter(
    (folder) => !(isWithin(ground.workspace, folder) && isWithin(target, ground.workspace)),
  );
  const trusted = kind === "write" ? ground.trusted : [];
  const own = [...ground.sealed, ...hidden, ...trusted].find((path) => isWithin(target, path));
  if (own) return `${own} is Paddock's own`;
  if (isWithin(target, "/proc")) return "each sandbox has a /proc of its own";
  const denied = settings.filesystem.deny.find((path) => isWithin(target, path));
  if (denied) return `the configuration denies ${denied}`;
  if (rule.standIn && rule.path === target)
    return `the sandbox has a private ${target}; a path below it can be granted`;
  return kind === "socket" && settings.unixSockets === "none" ? "the configuration has unix_sockets: none" : undefined;
}
