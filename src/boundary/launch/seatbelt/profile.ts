// A policy becomes a Seatbelt profile, by a pure function. Paths go in as parameters, never as profile text.
//
// Among rules for one operation the last match decides, so each path comes after those above it, and the denies that
// nothing may undo come last. A rule for one operation beats a rule for a wildcard, wherever it stands.
import { ancestorsOf } from "../../../os/paths.ts";
import { hides, type PathRule, type RuleSet } from "../../policy/rules.ts";
import type { Command } from "../backend.ts";

const each = (filter: string, ...values: string[]): string => values.map((value) => `(${filter} "${value}")`).join(" ");
const names = (...services: string[]): string => each("global-name", ...services.map((name) => `com.apple.${name}`));
const CHROMIUM = String.raw`(global-name-regex #"^(org\.chromium\.|com\.google\.chrome\.for\.testing\.|com\.google\.Chrome\.MachPortRendezvousServer\.)")`;

// prettier-ignore
const BASE = [
  "(version 1)",
  "(deny default)",
  "(allow file-read*)",
  // Shells.
  "(allow process-exec process-fork)",
  // The default does not cover this family, which would show the variables of Paddock and of every other program.
  "(deny process-info*)",
  "(allow signal process-info* (target self) (target same-sandbox))",
  // The init finds a job's processes by their numbers.
  "(allow process-info-listpids)",
  `(allow mach-lookup ${names("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.notification_center", "system.logger", "logd", "bsd.dirhelper", "PowerManagement.control")})`,
  `(allow sysctl-read ${each("sysctl-name-prefix", "hw.", "kern.os", "machdep.cpu.", "net.routetable.", "kern.proc.pid.", "kern.proc.pgrp.", "sysctl.")})`,
  `(allow sysctl-read ${each("sysctl-name", "kern.argmax", "kern.hostname", "kern.version", "kern.boottime", "kern.maxfiles", "kern.maxfilesperproc", "kern.maxproc", "kern.ngroups", "kern.usrstack64", "kern.secure_kernel", "vm.loadavg")})`,
  "(allow user-preference-read)",
  '(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (literal "/dev/stdout") (literal "/dev/stderr") (subpath "/dev/fd"))',
  // File watchers.
  `(allow mach-lookup ${names("FSEvents")})`,
  // Python's multiprocessing asks how many semaphores there can be.
  "(allow ipc-posix-sem)",
  '(allow sysctl-read (sysctl-name-prefix "kern.sysv."))',
  // Shared memory has one set of names for the whole machine. These are Python's, PyTorch's and OpenMP's.
  `(allow ipc-posix-shm* ${each("ipc-posix-name-prefix", "/psm_", "/torch_", "/__KMP_REGISTERED_LIB_")})`,
  '(allow ipc-posix-shm-read* (ipc-posix-name "apple.shm.notification_center"))',
  // Java.
  '(allow sysctl-write (sysctl-name "kern.grade_cputype"))',
  // Chromium's processes find each other through a service that it registers, and it asks about power at its start.
  `(allow mach-register mach-lookup ${CHROMIUM})`,
  '(allow iokit-open (iokit-user-client-class "RootDomainUserClient" "IOSurfaceRootUserClient"))',
  "(allow iokit-get-properties)",
];

// Its own terminal, and those that it makes. The person's screen is on another, which no path rule may open.
const TERMINALS = [
  "(allow pseudo-tty)",
  '(deny file-read* file-write* (regex #"^/dev/ttys[0-9]+$"))',
  '(allow file-read* file-write* file-ioctl (literal "/dev/tty") (literal "/dev/ptmx"))',
  '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
];

const ALL_SHARED_MEMORY = "(allow ipc-posix-shm* ipc-sysv*)";
// Rust's HTTP clients do not start without the system's proxy settings.
const NETWORK_SETTINGS = `(allow mach-lookup ${names("SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration")})`;
// Go and the system's TLS verify certificates through these. They fetch the URLs in a certificate from outside the
// sandbox, so they wait until a host is allowed. SecurityServer stays closed: it opens the keychain.
const TLS = `(allow mach-lookup ${names("trustd", "trustd.agent", "ocspd", "networkd")})`;
// F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a descriptor that is open for reading.
const LAST = "(deny system-fcntl (fcntl-command 80 110))";

export interface SeatbeltOptions extends Pick<Command, "network" | "hasAllowedHost" | "unixSockets"> {
  sharesLoopback: boolean;
  sharesMemory: boolean;
  /** Ports of Paddock's own consoles. */
  closedPorts: readonly number[];
  /** The device of the command's own terminal. */
  terminal: string | undefined;
}

export interface SeatbeltPlan {
  profile: string;
  parameters: Record<string, string>;
}

/** /tmp, /var and /etc are links into /private, and the kernel may report either spelling. */
const spellings = (path: string): string[] =>
  /^\/private\/(tmp|var|etc)(\/|$)/.test(path) ? [path, path.slice("/private".length)] : [path];

function networkRules({ network, hasAllowedHost, sharesLoopback, closedPorts }: SeatbeltOptions): string[] {
  const closed = closedPorts.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`);
  if (network === "open") {
    const resolver = '(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))';
    return [
      '(allow network-bind network-inbound (local ip "*:*"))',
      '(allow network-outbound (remote ip "*:*"))',
      "(allow system-socket)",
      resolver,
      NETWORK_SETTINGS,
      TLS,
      ...closed,
    ];
  }
  return [
    ...(sharesLoopback ? ['(allow network-bind network-inbound (local ip "localhost:*"))'] : []),
    ...(sharesLoopback ? ["*"] : network).map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
    ...(network.length > 0 ? [NETWORK_SETTINGS] : []),
    ...(hasAllowedHost ? [TLS] : []),
    ...closed,
  ];
}

/** Gives the filters of these kinds for a path. */
type Filters = (path: string, ...kinds: ("literal" | "subpath")[]) => string[];

const isWritable = (rule: PathRule): boolean => rule.access === "read_write";
const isOwnFolder = (rule: PathRule): boolean => rule.reason === "private" && isWritable(rule);
const above = (rules: readonly PathRule[]): string[] => [...new Set(rules.flatMap(({ path }) => ancestorsOf(path)))];

function fileRules(rules: RuleSet, all: readonly PathRule[], filters: Filters): string[] {
  const tree = ({ path }: PathRule): string => filters(path, "literal", "subpath").join(" ");
  const onEach = (rule: string, paths: string[]): string[] =>
    paths.map((path) => `(${rule} ${filters(path, "literal").join(" ")})`);
  const writableAbove = (which: readonly PathRule[]): string[] =>
    above(which).filter((folder) => isWritable(rules.ruleFor(folder)));

  const hiddenOnTheWay = above(all.filter((rule) => !hides(rule))).filter((folder) => hides(rules.ruleFor(folder)));
  // Renaming a folder would move what is below it out from under its rule.
  const pinned = writableAbove(all.filter((rule) => !isWritable(rule)));
  // The session writes into private folders, and would follow a symlink in the place of one.
  const ownFolders = all.filter(isOwnFolder).map(({ path }) => path);
  // A folder that is renamed into place would bring a read-only name with it.
  const unmade = writableAbove(all.filter(({ kind, access }) => kind === "absent" && access === "read_only"));
  return [
    ...all.flatMap((rule) => [
      `(${hides(rule) ? "deny" : "allow"} file-read* ${tree(rule)})`,
      `(${isWritable(rule) ? "allow" : "deny"} file-write* ${tree(rule)})`,
    ]),
    ...onEach("allow file-read-metadata", hiddenOnTheWay),
    ...onEach("deny file-write-unlink", [...new Set([...pinned, ...ownFolders])]),
    ...onEach("deny file-write-create", unmade),
  ];
}

function socketRules(all: readonly PathRule[], filters: Filters): string[] {
  const own = all.filter(isOwnFolder).flatMap(({ path }) => filters(path, "subpath"));
  const granted = all.filter((rule) => rule.kind === "socket" && !hides(rule) && rule.reason !== "protected");
  const reachable = [...own, ...granted.flatMap(({ path }) => filters(path, "literal"))];
  return [
    ...(reachable.length > 0 ? ["(allow system-socket (socket-domain AF_UNIX))"] : []),
    ...own.map((filter) => `(allow network-bind network-inbound (local unix-socket ${filter}))`),
    ...reachable.map((filter) => `(allow network-outbound (remote unix-socket ${filter}))`),
  ];
}

export function planSeatbelt(rules: RuleSet, options: SeatbeltOptions): SeatbeltPlan {
  const parameters = new Map<string, string>();
  const filters: Filters = (path, ...kinds) =>
    spellings(path).flatMap((spelling) => {
      if (!parameters.has(spelling)) parameters.set(spelling, `PATH_${parameters.size}`);
      return kinds.map((kind) => `(${kind} (param "${parameters.get(spelling)}"))`);
    });

  // An absent protected name with no placeholder may be created, as by `git init`.
  const all = rules
    .sorted()
    .filter((rule) => rule.path !== "/" || isWritable(rule))
    .filter((rule) => rule.kind !== "absent" || hides(rule) || rule.placeholder);
  const ownTerminal = options.terminal ? filters(options.terminal, "literal") : [];

  const profile = [
    ...BASE,
    ...(options.sharesMemory ? [ALL_SHARED_MEMORY] : []),
    ...networkRules(options),
    ...(options.unixSockets === "none" ? [] : socketRules(all, filters)),
    ...fileRules(rules, all, filters),
    ...TERMINALS,
    ...ownTerminal.map((filter) => `(allow file-read* file-write* file-ioctl ${filter})`),
    LAST,
  ];
  return {
    profile: profile.join("\n"),
    parameters: Object.fromEntries([...parameters].map(([path, name]) => [name, path])),
  };
}

export function seatbeltArguments({ profile, parameters }: SeatbeltPlan): string[] {
  return ["-p", profile, ...Object.entries(parameters).flatMap(([name, path]) => ["-D", `${name}=${path}`]), "--"];
}
