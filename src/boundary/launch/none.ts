import type { Backend, BackendContext } from "./backend.ts";
import { spawnDirect } from "./direct/index.ts";

const NO_SANDBOX_NOTE =
  process.platform === "win32"
    ? "There is no sandbox: commands run with all your rights, and each needs your approval. To get one, use Node 24 and `npm install -g @microsoft/mxc-sdk`, or run Paddock in WSL 2."
    : "There is no sandbox: commands run with all your rights, and each needs your approval. To get one, set `sandbox.backend: auto`.";

export function openNone({ storage }: BackendContext): Backend {
  return {
    name: "none",
    gaps: [],
    notes: [NO_SANDBOX_NOTE],
    layout: storage.layout("none", ""),
    closed: false,
    loopback: undefined,
    launch: (_, command) => spawnDirect(command),
    describe: () => [],
  };
}
