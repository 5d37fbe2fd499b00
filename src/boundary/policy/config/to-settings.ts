import { PaddockError } from "../../../base/errors.ts";
import { isDangerousToWrite } from "../dangers.ts";
import type { Disk } from "../../../os/disk-view.ts";
import { GAP_NAMES } from "../gaps.ts";
import { normalizePattern } from "../hosts.ts";
import { isWithin, type Origin } from "../../../os/paths.ts";
import { parseSize } from "../limits.ts";
import { PROFILE_NAMES } from "../profiles.ts";
import { secretLocations } from "../secrets.ts";
import { BACKEND_NAMES, defaultSettings, type Settings } from "../settings.ts";
import { configuredCredentials } from "./credentials.ts";
import { configuredGrants } from "./grants.ts";
import { listAt, type Sourced, type Values } from "./layers.ts";
import { deniedBy, plainName, type PathEntry } from "./path-entries.ts";

/** Which `profile` key counts. */
export type Use = "session" | "sandbox";

const SET_PREFIX = "sandbox.environment.set.";

function writablePath(entry: PathEntry, disk: Disk): string {
  const { source, origin } = entry;
  const name = plainName(entry, disk);
  const path = disk.realPath(name);
  if (disk.entry(path).kind === "absent")
    throw new PaddockError("not_found", `${source}: the writable path ${name} does not exist`, "Make it first.");
  // An earlier run in this folder could have planted the link.
  const link = disk.linksOn(name).find((found) => isWithin(found.path, origin.cwd));
  const surroundings = { home: disk.realPath(origin.home), secrets: secretLocations(origin.home, {}), searchPath: [] };
  if (link && !isWithin(path, origin.cwd) && isDangerousToWrite(path, surroundings, disk)) {
    throw new PaddockError(
      "denied_by_policy",
      `${source}: ${link.path} is a link in the project that leads to ${path}`,
      "If you mean that path, name it itself.",
    );
  }
  return path;
}

export function toSettings(values: Values, use: Use, origin: Origin, disk: Disk): Settings {
  const defaults = defaultSettings(use === "session" ? "agent" : "read_only");
  const one = (key: string): Sourced["value"] | undefined => listAt(values, key)[0]?.value;
  const texts = (key: string): string[] => listAt(values, key).map(({ value }) => String(value));
  const entries = (key: string): PathEntry[] =>
    listAt(values, key).map(({ value, source, folder = origin.cwd }) => ({
      text: String(value),
      source,
      key,
      origin: { cwd: folder, home: origin.home },
    }));
  const paths = (key: string): string[] => entries(key).map((entry) => disk.realPath(plainName(entry, disk)));
  const denied = entries("sandbox.filesystem.deny").map((entry) => deniedBy(entry, disk));
  const masked = entries("sandbox.filesystem.mask").map((entry) => deniedBy(entry, disk));
  const set = [...values.keys()].filter((key) => key.startsWith(SET_PREFIX));
  const limit = (name: string): number | undefined => {
    const [text] = texts(`sandbox.limits.${name}`);
    if (text === undefined) return undefined;
    return name === "memory" ? parseSize(text) : Number(text);
  };
  const [executable] = paths("browser.executable");
  const credentials = configuredCredentials(values, origin, disk);
  const tokenFiles = credentials.flatMap(({ from }) => (from && "file" in from ? [from.file] : []));
  return {
    ...defaults,
    profile: PROFILE_NAMES.find((name) => name === one(`${use}.profile`)) ?? defaults.profile,
    backend: BACKEND_NAMES.find((name) => name === one("sandbox.backend")) ?? "auto",
    acceptGaps: GAP_NAMES.filter((name) => texts("sandbox.accept_gaps").includes(name)),
    filesystem: {
      read_write: entries("sandbox.filesystem.read_write").map((entry) => writablePath(entry, disk)),
      read_only: paths("sandbox.filesystem.read_only"),
      deny: [...denied.filter((path) => typeof path === "string"), ...tokenFiles],
    },
    denyGlobs: denied.filter((glob) => typeof glob !== "string"),
    masks: masked.map((entry) => (typeof entry === "string" ? { base: entry, parts: [] } : entry)),
    environment: {
      pass: texts("sandbox.environment.pass"),
      remove: texts("sandbox.environment.remove"),
      set: Object.fromEntries(set.map((key) => [key.slice(SET_PREFIX.length), String(one(key))])),
    },
    unixSockets: one("sandbox.unix_sockets") === "none" ? "none" : "own",
    network: {
      enabled: one("sandbox.network") === "enabled",
      allow: texts("sandbox.network.proxy.domains.allow").map(normalizePattern),
      deny: texts("sandbox.network.proxy.domains.deny").map(normalizePattern),
    },
    limits: { memory: limit("memory"), processes: limit("processes"), cpus: limit("cpus") },
    grants: use === "session" ? configuredGrants(values, origin, disk) : [],
    credentials,
    maxResultBytes: Number(one("session.max_result_bytes") ?? defaults.maxResultBytes),
    checkpoints: one("session.checkpoints") !== false,
    historyBytes: Number(one("session.history_bytes") ?? defaults.historyBytes),
    notifyUrl: texts("session.notify_url")[0],
    browser: { enabled: one("browser.enabled") === true, executable },
  };
}
