import type { Approvals } from "../boundary/authority/approvals.ts";
import type { Credentials } from "../boundary/authority/credentials/credentials.ts";
import type { GrantedRepositories } from "../boundary/authority/git/granted-repositories.ts";
import type { SessionNetwork } from "../boundary/authority/network.ts";
import type { Permissions } from "../boundary/authority/permissions.ts";
import type { Sandbox } from "../boundary/launch/sandbox.ts";
import type { Variables } from "../boundary/policy/environment.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import type { Locations } from "../os/locations.ts";
import type { Origin } from "../os/paths.ts";
import type { Flags } from "./flags.ts";
import type { Jobs } from "./jobs/jobs.ts";
import type { Startup } from "./startup.ts";
import type { Timeline } from "./timeline.ts";

/** The inside of a session. It includes the authority, so neither tools nor jobs nor fronts are ever given it. */
export interface SessionParts extends Origin {
  readonly id: string;
  readonly settings: Settings;
  readonly inherited: Variables;
  readonly locations: Locations;
  readonly timeline: Timeline;
  readonly approvals: Approvals;
  readonly permissions: Permissions;
  readonly sandbox: Sandbox;
  readonly startup: Startup;
  readonly network: SessionNetwork;
  readonly credentials: Credentials;
  readonly jobs: Jobs;
  readonly flags: Flags;
  readonly repositories: GrantedRepositories;
  /** The screens from which an answer can come. */
  readonly screens: Set<object>;
  readonly whereToAnswer: string;
}
