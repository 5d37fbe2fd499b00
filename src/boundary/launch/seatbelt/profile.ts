// A policy becomes a Seatbelt profile, by a pure function. Paths go in as parameters, never as profile text.
//
// Among rules for one operation the last match decides, so each path comes after those above it, and the denies that
// nothing may undo come last.
import { ancestorsOf } from "../../../os/paths.ts";
import { hides, type PathRule, type RuleSet, writesHost } from "../../policy/rules.ts";
import type { Command } from "../backend.ts";

const names = (...services: string[]): string => services.map((name) => `(global-name "com.apple.${name}")`).join(" ");
const CHROMIUM = String.raw`(global-name-regex #"^(org\.chromium\.|com\.google\.chrome\.for\.testing\.|com\.google\.Chrome\.MachPortRendezvousServer\.)")`;

// prettier-ignore
const BASE = [
  "(version 1)",
  "(deny default)",
  "(allow file-read*)",
  // Shells.
  "(allow process-exec process-fork)",
  "(allow signal process-info* (target same-sandbox))",
  `(allow mach-lookup ${names("system.opendirectoryd.libinfo", "system.notification_center", "system.logger", "logd", "bsd.dirhelper", "PowerManagement.control")})`,
  '(allow sysctl-read (sysctl-name-prefix "hw." "kern.os" "machdep.cpu." "net.routetable." "kern.proc.pid." "kern.proc.pgrp."))',
  '(allow sysctl-read (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.boottime" "kern.maxfilesperproc" "kern.maxproc" "kern.ngroups" "kern.usrstack64" "kern.secure_kernel" "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg"))',
  "(allow user-preference-read)",
  '(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (literal "/dev/stdout") (literal "/dev/stderr") (subpath "/dev/fd"))',
  // Terminals: its own, and those that it makes. The person's screen is on another.
  "(allow pseudo-tty)",
  '(deny file-read* (regex #"^/dev/ttys[0-9]+$"))',
  '(allow file-read* file-write* file-ioctl (literal "/dev/tty") (literal "/dev/ptmx"))',
  '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
  // Python's multiprocessing, and Java.
  "(allow ipc-posix-sem ipc-posix-shm)",
  '(allow sysctl-write (sysctl-name "kern.grade_cputype"))',
  // Chromium's processes find each other through a service that it registers, and it asks about power at its start.
  `(allow mach-register mach-lookup ${CHROMIUM})`,
  '(allow iokit-open (iokit-user-client-class "RootDomainUserClient" "IOSurfaceRootUserClient"))',
  "(allow iokit-get-properties)",
];

// Go and the system's TLS verify certificates through these. SecurityServer stays closed: it opens the keychain.
const TLS = `(allow mach-lookup ${names("trustd", "trustd.agent", "ocspd", "networkd", "SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration")})`;
// F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a descriptor that is open for reading.
const LAST = "(deny system-fcntl (fcntl-command 80 110))";

export interface SeatbeltOptions extends Pick<Command, "network" | "unixSockets"> {
  sharesLoopback: boolean;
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

function networkRules({ network, sharesLoopback, closedPorts }: SeatbeltOptions): string[] {
  const closed = closedPorts.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`);
  if (network === "open") {
    const resolver = '(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))';
    return [
      '(allow network-bind network-inbound (local ip "*:*"))',
      '(allow network-outbound (remote ip "*:*"))',
      "(allow system-socket)",
      resolver,
      TLS,
      ...closed,
    ];
  }
  return [
    ...(sharesLoopback ? ['(allow network-bind network-inbound (local ip "localhost:*"))'] : []),
    ...(sharesLoopback ? ["*"] : network).map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
    ...(network.length > 0 ? [TLS] : []),
    ...closed,
  ];
}

export function planSeatbelt(rules: RuleSet, options: SeatbeltOptions): SeatbeltPlan {
  const parameters = new Map<string, string>();
  function filters(path: string, ...kinds: string[]): string[] {
    return spellings(path).flatMap((spelling) => {
      if (!parameters.has(spelling)) parameters.set(spelling, `PATH_${parameters.size}`);
      return kinds.map((kind) => `(${kind} (param "${parameters.get(spelling)}"))`);
    });
  }
  const tree = ({ path }: PathRule): string[] => filters(path, "literal", "subpath");

  // An absent protected name with no placeholder may be created, as by `git init`.
  const all = rules
    .sorted()
    .filter((rule) => rule.path !== "/" || rule.access === "read_write")
    .filter((rule) => rule.kind !== "absent" || hides(rule) || rule.placeholder);

  const files = all.flatMap((rule) => [
    `(${hides(rule) ? "deny" : "allow"} file-read* ${tree(rule).join(" ")})`,
    `(${rule.access === "read_write" ? "allow" : "deny"} file-write* ${tree(rule).join(" ")})`,
  ]);
  const above = (which: readonly PathRule[]): string[] => [...new Set(which.flatMap(({ path }) => ancestorsOf(path)))];
  const hiddenOnTheWay = above(all.filter((rule) => !hides(rule))).filter((folder) => hides(rules.ruleFor(folder)));
  // Renaming a folder would move what is below it out from under its rule.
  const pinned = above(all.filter((rule) => rule.access !== "read_write")).filter((folder) =>
    writesHost(rules.ruleFor(folder)),
  );
  const sockets =
    options.unixSockets === "none"
      ? []
      : all.filter((rule) => rule.reason === "private" || (rule.kind === "socket" && !hides(rule)));

  const profile = [
    ...BASE,
    ...(options.terminal
      ? [`(allow file-read* file-write* file-ioctl ${filters(options.terminal, "literal").join(" ")})`]
      : []),
    ...networkRules(options),
    ...(sockets.length > 0 ? ["(allow system-socket (socket-domain AF_UNIX))"] : []),
    ...sockets
      .flatMap(tree)
      .flatMap((filter) => [
        `(allow network-bind network-inbound (local unix-socket ${filter}))`,
        `(allow network-outbound (remote unix-socket ${filter}))`,
      ]),
    ...files,
    ...hiddenOnTheWay.map((folder) => `(allow file-read-metadata ${filters(folder, "literal").join(" ")})`),
    ...pinned.map((folder) => `(deny file-write-unlink ${filters(folder, "literal").join(" ")})`),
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
