import { landlockAbi, SCOPES_ABI } from "../../../os/landlock.ts";
import { ancestorsOf } from "../../../os/paths.ts";
import { PROFILES } from "../../policy/profiles.ts";
import type { Backend, BackendContext } from "../backend.ts";
import { missingProgram } from "./diagnosis.ts";
import type { Keeper, KeeperOptions } from "./keeper.ts";
import { launch } from "./launch.ts";
import { sweepPlaceholders } from "./placeholders.ts";
import { proofOf } from "./proof.ts";

/** Overlays need bubblewrap 0.11, and a file system that can hold them. Only trying tells. */
async function startKeeper(options: KeeperOptions): Promise<{ keeper: Keeper; overlays: boolean }> {
  const { Keeper } = await import("./keeper.ts");
  if (options.overlays.length > 0) {
    const attempt = await Keeper.start(options).catch((error: unknown) => {
      if (String(error).includes("did not answer")) throw error;
    });
    if (attempt) return { keeper: attempt, overlays: true };
  }
  return { keeper: await Keeper.start({ ...options, overlays: [] }), overlays: false };
}

export async function openBubblewrap({
  settings,
  locations,
  find,
  storage,
  oneShot,
}: BackendContext): Promise<Backend> {
  const { network, unixSockets, profile } = settings;
  const bwrap = find("bwrap");
  if (!bwrap) throw missingProgram("bubblewrap (bwrap)");
  const needsKeeper = !oneShot || network.allow.length > 0 || PROFILES[profile].hasPrivateStorage;
  const nsenter = needsKeeper ? find("nsenter") : undefined;
  if (needsKeeper && !nsenter) throw missingProgram("nsenter");
  const { keeper, overlays } = nsenter
    ? await startKeeper({
        bwrap,
        nsenter,
        mount: find("mount"),
        overlays: storage.overlays(),
        ownNetwork: !network.enabled,
      })
    : {};
  // Abstract sockets belong to the network namespace, so sharing the host's shows them. Landlock can still hide them.
  const sharesSockets = network.enabled && unixSockets === "own";
  const scopesSockets = sharesSockets && landlockAbi() >= SCOPES_ABI;
  const site = { bwrap, keeper, find, scopesSockets };
  return {
    name: "bubblewrap",
    gaps: sharesSockets && !scopesSockets ? ["abstract_sockets"] : [],
    notes: [],
    proof: keeper ? undefined : proofOf(bwrap, locations),
    mounts: overlays ? "overlay" : "bind",
    viewRoot: keeper?.root ?? "",
    loopback: keeper?.loopback,
    get closed() {
      return keeper?.closed ?? false;
    },
    launch: (policy, command) => launch(site, policy, command),
    sweep({ rules }) {
      const absent = rules.sorted().filter((rule) => rule.kind === "absent" && rule.reason !== "secret");
      sweepPlaceholders([...new Set(absent.flatMap((rule) => [rule.path, ...ancestorsOf(rule.path)]))]);
    },
    close: async () => keeper?.close(),
  };
}
