import { PaddockError } from "../../base/errors.ts";

/** The parts of a policy that some backend cannot enforce, and what each means. */
export const GAPS = {
  protected_paths: "a read-only path inside a writable root, such as .git/hooks, can be written",
  file_metadata: "modes and times can be changed outside the roots, and the names in hidden folders can be listed",
  proxy_port: "the proxy's port number is open to any address",
  shared_loopback: "the host's loopback services can be reached",
  shared_memory: "the host's shared memory, POSIX and System V, can be read and written",
  signals: "signals can be sent to the person's other processes",
  abstract_sockets: "with the network enabled, the host's abstract Unix sockets can be reached",
  host_sockets: "the host's Unix sockets and named pipes may be reachable",
} as const;

export type GapName = keyof typeof GAPS;
export const GAP_NAMES = Object.keys(GAPS) as [GapName, ...GapName[]];

/** A backend works, but only with gaps that the person has not accepted. */
export class GapsError extends PaddockError {
  readonly backend: string;
  readonly gaps: readonly GapName[];

  /** `earlier` is why a better backend is not in use. */
  constructor(backend: string, gaps: readonly GapName[], earlier?: PaddockError) {
    const listed = gaps.map((gap) => `${gap} (${GAPS[gap]})`).join("; ");
    const flag = `-c 'sandbox.accept_gaps=[${gaps.join(",")}]'`;
    super(
      "sandbox_setup_failed",
      `${earlier ? `${earlier.message.replace(/\.?$/, ".")} ` : ""}The ${backend} backend works here, with gaps that are not accepted: ${listed}.`,
      earlier ? `${earlier.hint} Or accept the gaps: ${flag}.` : `To accept them: ${flag}.`,
    );
    this.backend = backend;
    this.gaps = gaps;
  }
}

/** For the person and the agent alike, on a backend that has no loopback of its own. */
export const NO_LOCAL_SERVERS =
  "Local servers are off, since they would share this machine's loopback and its services. To allow that, start Paddock with -c 'sandbox.accept_gaps=[shared_loopback]', or add shared_loopback to sandbox.accept_gaps in the configuration.";

/** How a backend's note begins when hiding a path closes the folders above it. */
export const NO_NEW_NAMES = "No new name can be made";
