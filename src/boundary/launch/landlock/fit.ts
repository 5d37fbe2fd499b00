// A Landlock sandbox cannot change, and holds its rules by inode. This tells whether one still suits a later command.
import type { DiskSnapshot } from "../../../os/disk.ts";
import { isWithin } from "../../../os/paths.ts";
import type { Policy } from "../../policy/resolve.ts";
import { hides, writesHost } from "../../policy/rules.ts";
import type { Needs } from "../backend.ts";
import { dividedFolders, hiddenPaths, planPaths } from "./plan.ts";

export interface Conditions {
  policy: Policy;
  disk: DiskSnapshot;
  needs: Needs;
  closedPorts: readonly number[];
}

/** All that must be the same. Protected paths are a gap here, and change nothing. */
function essentials({ policy, needs, closedPorts }: Conditions): string {
  const rules = policy.rules.sorted().filter((rule) => hides(rule) || rule.reason !== "protected");
  const described = rules.map((rule) => (hides(rule) ? rule.path : [rule.path, rule.access, rule.identity]));
  return JSON.stringify([described, needs.network, closedPorts]);
}

/** Changes when a folder whose entries are allowed one by one has gained, lost or replaced one. */
function listings({ policy, disk }: Conditions): string {
  return [...dividedFolders(hiddenPaths(policy.rules))].map((folder) => disk.version(folder)).join();
}

function allowedEntries({ policy, disk }: Conditions, home: string): string {
  const places = [
    home,
    ...policy.rules
      .sorted()
      .filter(writesHost)
      .map(({ path }) => path),
  ];
  const paths = planPaths(policy.rules, disk, false).map(({ path }) => path);
  const inPlaces = paths.filter((path) => places.some((place) => isWithin(path, place)));
  return inPlaces.map((path) => `${path} ${disk.entry(path).identity}`).join();
}

/**
 * Returns the test for a sandbox that starts now. While jobs run, a later command should be able to signal them, so a new
 * file is worth a new sandbox only in the home folder or a writable root.
 */
export function fitTest(start: Conditions, home: string): (now: Conditions, mayReplace: boolean) => boolean {
  const before = { essentials: essentials(start), listings: listings(start), entries: allowedEntries(start, home) };
  let terminal = start.needs.terminalDevice;
  return (now, mayReplace) => {
    // A later terminal may have the same name, but is another inode.
    const hasTerminal = now.needs.terminalDevice === undefined || now.needs.terminalDevice === terminal;
    terminal = undefined;
    if (!hasTerminal || essentials(now) !== before.essentials) return false;
    return listings(now) === before.listings || (!mayReplace && allowedEntries(now, home) === before.entries);
  };
}
