// Tells the processes of one sandbox from all others. macOS gives orphans to launchd, so descent cannot, but no process
// can shed its profile. Each profile allows one Mach name that nobody serves, and denies that name's twin.
import { mayLookUp } from "../../../os/darwin.ts";

export function newMarker(): string {
  return `paddock.sandbox.${crypto.randomUUID()}`;
}

export const markerRule = (marker: string): string => `(allow mach-lookup (global-name "${marker}"))`;

/** A process outside every sandbox may look up both names, and one in another sandbox both or neither. */
export function hasMarker(pid: number, marker: string): boolean {
  // One that has ended is denied every name. In this order, none can match by ending between the two questions.
  return mayLookUp(pid, `${marker}.denied`) === false && mayLookUp(pid, marker) === true;
}
