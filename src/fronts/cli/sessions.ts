import { visible, visibleJson } from "../../base/text.ts";
import { Registry } from "../../boundary/authority/sockets/registry.ts";
import { findLocations } from "../../os/locations.ts";

export async function sessions({ json }: { json?: boolean }): Promise<number> {
  const live = (await new Registry(findLocations()).list()).map(({ id, cwd, pid, started }) => ({
    id,
    cwd,
    pid,
    started,
  }));
  const width = Math.max(0, ...live.map(({ id }) => id.length));
  const lines = live.map(({ id, cwd, pid }) => `${id.padEnd(width)}  ${visible(cwd)}  (pid ${pid})`);
  console.log(json ? visibleJson(live) : lines.join("\n") || "No session is live.");
  return 0;
}
