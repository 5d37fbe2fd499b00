import { type GapName, GapsError } from "../policy/gaps.ts";
import type { BackendName } from "../policy/settings.ts";
import { failureOf, PaddockError } from "../../base/errors.ts";
import type { Backend, BackendContext, OpenBackend } from "./backend.ts";
import { openBubblewrap } from "./bubblewrap/index.ts";

interface Known {
  platforms: readonly NodeJS.Platform[];
  open: OpenBackend;
}

const BACKENDS: Record<BackendName, Known> = {
  bubblewrap: { platforms: ["linux"], open: openBubblewrap },
  landlock: {
    platforms: ["linux"],
    open: async (context) => (await import("./landlock/index.ts")).openLandlock(context),
  },
  seatbelt: {
    platforms: ["darwin"],
    open: async (context) => (await import("./seatbelt/index.ts")).openSeatbelt(context),
  },
  mxc: { platforms: ["win32", "linux"], open: async (context) => (await import("./mxc/index.ts")).openMxc(context) },
  none: {
    platforms: ["linux", "darwin", "win32"],
    open: async (context) => (await import("./none.ts")).openNone(context),
  },
};

/** What `auto` tries, best first. Only Windows may come down to no sandbox, and says so. */
const AUTOMATIC: Partial<Record<NodeJS.Platform, BackendName[]>> = {
  linux: ["bubblewrap", "landlock"],
  darwin: ["seatbelt"],
  win32: ["mxc", "none"],
};

export interface Choice {
  backend: Backend;
  /** Why a better one is not in use. */
  passedOver: PaddockError | undefined;
}

async function tryBackend(
  name: BackendName,
  context: BackendContext,
  probe: (backend: Backend) => Promise<void>,
): Promise<Backend> {
  const { platforms, open } = BACKENDS[name];
  if (!platforms.includes(process.platform))
    throw new PaddockError(
      "sandbox_setup_failed",
      `The ${name} backend does not run on this system.`,
      "Use `backend: auto`.",
    );
  const backend = await open(context);
  try {
    await probe(backend);
    return backend;
  } catch (error) {
    await backend.close?.();
    throw error;
  }
}

/** The first backend on which `probe`, a run of the real plan, succeeds. */
export async function chooseBackend(
  context: BackendContext,
  firstFailure: PaddockError | undefined,
  probe: (backend: Backend) => Promise<void>,
): Promise<Choice> {
  const { backend: wanted } = context.settings;
  const candidates = wanted === "auto" ? (AUTOMATIC[process.platform] ?? []) : [wanted];
  let passedOver = firstFailure;
  for (const name of candidates.slice(firstFailure ? 1 : 0)) {
    const backend = await tryBackend(name, context, probe).catch((error: unknown) => {
      passedOver ??= PaddockError.from({ ...failureOf(error), code: "sandbox_setup_failed" });
    });
    if (!backend) continue;
    const open: GapName[] = backend.gaps.filter((gap) => !context.acceptedGaps.includes(gap));
    if (open.length === 0) return { backend, passedOver };
    await backend.close?.();
    throw new GapsError(name, open, passedOver);
  }
  throw (
    passedOver ??
    new PaddockError(
      "sandbox_setup_failed",
      `Paddock has no sandbox for ${process.platform}.`,
      "It runs on Linux, macOS and Windows.",
    )
  );
}
