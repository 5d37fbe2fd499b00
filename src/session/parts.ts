import type { Variables } from "../boundary/policy/environment.ts";
import type { Origin } from "../os/paths.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import type { Sandbox } from "../boundary/launch/sandbox.ts";
import type { Locations } from "../os/locations.ts";
import type { Approvals } from "../boundary/authority/approvals.ts";
import type { Jobs } from "./jobs/jobs.ts";
import type { SessionNetwork } from "../boundary/authority/network.ts";
import type { Timeline } from "./timeline.ts";

/** A session, as the parts that are built on its other parts see it. */
export interface SessionParts extends Origin {
  readonly id: string;
  readonly settings: Settings;
  readonly inherited: Variables;
  readonly locations: Locations;
  readonly timeline: Timeline;
  readonly approvals: Approvals;
  readonly sandbox: Sandbox;
  readonly network: SessionNetwork;
  readonly jobs: Jobs;
  /** The screens from which an answer can come. */
  readonly screens: Set<object>;
  /** A path from the agent, made absolute. */
  anchor(path: string): string;
}
