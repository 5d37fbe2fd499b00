// Makes a session's parts, and joins them to each other.
import { join } from "node:path";
import type { PaddockError } from "../base/errors.ts";
import { Approvals } from "../boundary/authority/approvals.ts";
import { GrantedRepositories } from "../boundary/authority/git/granted-repositories.ts";
import { grantConfigured } from "../boundary/authority/configured-grants.ts";
import { Credentials } from "../boundary/authority/credentials/credentials.ts";
import { SessionNetwork } from "../boundary/authority/network.ts";
import { Permissions } from "../boundary/authority/permissions.ts";
import type { Backend, ProcessTree } from "../boundary/launch/backend.ts";
import { Sandbox } from "../boundary/launch/sandbox.ts";
import type { SharedFiles } from "../boundary/launch/shared-files.ts";
import type { Variables } from "../boundary/policy/environment.ts";
import { PROFILES } from "../boundary/policy/profiles.ts";
import type { PrivateArea } from "../boundary/policy/resolve.ts";
import type { Settings } from "../boundary/policy/settings.ts";
import { describeMaskedTrackedFiles, describeReadableEnvFiles } from "../explain/readable-env-files.ts";
import type { Locations } from "../os/locations.ts";
import { OWN_LOOPBACK } from "../os/loopback.ts";
import type { BrowserDenials } from "./browser-denials.ts";
import type { Connections } from "./connections.ts";
import type { Flags } from "./flags.ts";
import type { Checkpoints } from "./history/checkpoints.ts";
import { Jobs } from "./jobs/jobs.ts";
import type { SessionParts } from "./parts.ts";
import { Startup } from "./startup.ts";
import type { Timeline } from "./timeline.ts";

export interface SessionOptions {
  id: string;
  /** A real path. */
  cwd: string;
  settings: Settings;
  locations: Locations;
  inherited: Variables;
  /** What was noticed before there was a timeline to say it on. */
  warnings: readonly string[];
  /** It is for `paddock run`, and will be asked for its foreground. */
  hasForeground?: boolean;
  /** How the person can answer a request, where `paddock attach` is not the way. */
  whereToAnswer?: string;
  /** Lasting folders in Paddock's state that its sandbox sees. */
  areas?: readonly PrivateArea[];
}

/** What the session itself holds. Those behind a function are made after the parts, and from them. */
export interface Owner {
  timeline: Timeline;
  flags: Flags;
  browserDenials: BrowserDenials;
  connections: () => Connections;
  checkpoints: () => Checkpoints;
  files: () => SharedFiles;
  sharedAreas: () => PrivateArea[];
  onStrays: (tree: ProcessTree) => void;
}

function announce(timeline: Timeline, { name, gaps, notes }: Backend, passedOver: PaddockError | undefined): void {
  const instead = passedOver ? [`${passedOver.message} ${passedOver.hint}`] : [];
  timeline.emit({ type: "sandbox_ready", backend: name, gaps: [...gaps], notes: [...instead, ...notes] });
}

export function createParts(options: SessionOptions, owner: Owner): SessionParts {
  const { id, cwd, settings: configured, locations, inherited, areas = [] } = options;
  const { timeline, flags, browserDenials, connections, checkpoints } = owner;
  const warn = (text: string): void => timeline.warn(text);
  const approvals = new Approvals(timeline);
  const credentials: Credentials = new Credentials({
    settings: configured,
    home: locations.home,
    inherited,
    approvals,
    warn,
    files: owner.files,
    grants: () => permissions.grants,
    rules: () => network.rules(),
    writableRoots: () => sandbox.writableRoots(),
    used: (use, needsGrant = false) => connections().onCredentialUsed(use, needsGrant),
    refused: (endpoint, cause) => connections().onProxyRefused(endpoint, cause),
  });
  const settings = credentials.sandboxSettings();
  const facts = { id, cwd, home: locations.home, settings, locations, inherited, credentials };
  const network: SessionNetwork = new SessionNetwork({
    configured: settings.network,
    grants: () => permissions.grants,
    inherited,
    locations,
    warn,
    loopback: async () => (await sandbox.ready()).loopback ?? OWN_LOOPBACK,
    ask: (endpoint, client) => connections().ask(endpoint, client),
    onRefused: (endpoint, refusal) => {
      connections().onRefused(endpoint, refusal);
      browserDenials.onRefused(endpoint, refusal);
    },
    onConnected: (endpoint) => {
      connections().onConnected(endpoint);
      browserDenials.onConnected(endpoint);
    },
    gate: {
      credentials,
      askFor: (name, endpoint, client) => connections().askForCredential(name, endpoint, client),
      onWithout: (name, endpoint) => connections().onWithoutCredential(name, endpoint),
    },
  });
  const { hidesSecrets } = PROFILES[settings.profile];
  const flag = (path: string, what: string): void => flags.flag(path, what);
  const repositories = new GrantedRepositories({ ...facts, hidesSecrets, events: timeline, flag });
  const sandbox: Sandbox = new Sandbox({
    settings,
    workspace: cwd,
    locations,
    inherited,
    egress: network,
    areas: () => [...areas, ...owner.sharedAreas()],
    warn,
    onPolicy(policy, newRepositories) {
      repositories.update({ rules: policy.rules, ...sandbox.repositories });
      flags.compare(policy, newRepositories, sandbox.repositories.unvetted);
    },
    onGrants: () => checkpoints().followGrants(),
    onFlag: flag,
    onStrays: owner.onStrays,
    onReady: (backend, passedOver) => announce(timeline, backend, passedOver),
  });
  const permissions = new Permissions({ ...facts, events: timeline, approvals, sandbox, network });
  const startup = new Startup(sandbox, async () => {
    await permissions.restore();
    await grantConfigured(permissions, { ...facts, events: timeline, sandbox, network });
    const envFiles = describeReadableEnvFiles(() => sandbox.policy().rules, facts);
    if (envFiles !== undefined) warn(envFiles);
    const hasMasks = settings.masks.length > 0;
    const maskedFiles = hasMasks ? describeMaskedTrackedFiles(sandbox.policy().rules, facts) : undefined;
    if (maskedFiles !== undefined) warn(maskedFiles);
    checkpoints().start();
  });
  const jobs = new Jobs(join(locations.state, "scratch"), warn);
  return {
    ...facts,
    timeline,
    approvals,
    permissions,
    sandbox,
    startup,
    network,
    jobs,
    flags,
    repositories,
    screens: new Set(),
    whereToAnswer: options.whereToAnswer ?? `by running: paddock attach ${options.id}`,
  };
}
