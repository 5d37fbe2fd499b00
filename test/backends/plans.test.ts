// What cannot run here is tested as the pure plan that it is.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { pathKey } from "../../src/os/paths.ts";
import { RuleSet } from "../../src/boundary/policy/rules.ts";
import { anchorWindowsPath, windowsProgramCandidates, withWindowsDefaults } from "../../src/os/windows/paths.ts";
import { planMxc } from "../../src/boundary/launch/mxc/request.ts";
import { readWindowsHost } from "../../src/boundary/launch/mxc/windows-host.ts";
import { probeFailure } from "../../src/boundary/launch/backend.ts";
import { planSeatbelt } from "../../src/boundary/launch/seatbelt/profile.ts";
import { quoteArgument, windowsCommand } from "../../src/os/windows/command-line.ts";
import { retryWhileHeld } from "../../src/base/replace.ts";
import { SEEDED } from "../support/world.ts";

const ODD = '/Users/a/my "project") (allow default)\n';
const rules = new RuleSet();
for (const [path, access, reason, kind = "directory"] of [
  [ODD, "read_write", "workspace"],
  [`${ODD}/deep/.git`, "read_only", "protected"],
  [`${ODD}/.envrc`, "read_only", "protected", "absent"],
  ["/Users/a/.ssh", "deny", "secret"],
  ["/private/tmp", "deny", "host"],
  ["/private/tmp/p/own", "read_write", "private"],
  ["/private/tmp/p/own/deep/shown", "read_only", "private"],
])
  rules.set({ path, access, reason, kind });

describe("Seatbelt", () => {
  const plan = (options = {}) =>
    planSeatbelt(rules, {
      network: [],
      unixSockets: "own",
      sharesLoopback: false,
      sharesMemory: false,
      closedPorts: [],
      terminal: undefined,
      ...options,
    });
  /** The rules that name a path, in order. */
  function rulesOn(path) {
    const { profile, parameters } = plan();
    const name = Object.keys(parameters).find((key) => parameters[key] === path);
    return profile.split("\n").flatMap((line) => (line.includes(`"${name}"`) ? [/^\((\w+ \S+)/.exec(line)[1]] : []));
  }

  test("denies by default, and no path is profile text", () => {
    const { profile, parameters } = plan();
    expect([profile.split("\n")[1], profile.includes("Users"), profile.split("(").length]).toEqual([
      "(deny default)",
      false,
      profile.split(")").length,
    ]);
    expect(Object.values(parameters)).toEqual(expect.arrayContaining([ODD, "/tmp/p/own", "/private/tmp/p/own"]));
  });

  test("the narrower path comes later, and the folders above a protected one cannot be renamed", () => {
    expect(rulesOn(`${ODD}/deep/.git`)).toEqual(["allow file-read*", "deny file-write*"]);
    expect(rulesOn(`${ODD}/deep`)).toEqual(["deny file-write-unlink"]);
    expect(rulesOn("/private/tmp")).toEqual(["deny file-read*", "deny file-write*", "allow file-read-metadata"]);
    expect(rulesOn(`${ODD}/.envrc`)).toEqual([]);
  });

  test("allows Go's certificate check, Chromium's Mach service and a REPL's raw mode, but not the keychain", () => {
    const { profile } = plan({ network: [3128], hasAllowedHost: true, terminal: "/dev/ttys004" });
    for (const needed of [
      /mach-lookup .*com\.apple\.trustd\.agent/,
      /mach-register .*org\\\.chromium/,
      /file-ioctl \(literal \(param/,
      /remote ip "localhost:3128"/,
    ])
      expect(profile).toMatch(needed);
    expect(profile).not.toMatch(/SecurityServer|localhost:\*/);
    expect(plan().profile).not.toMatch(/trustd|remote ip/);
    expect(plan({ network: [3128] }).profile).not.toMatch(/trustd/);
    expect(plan({ sharesLoopback: true, closedPorts: [8765] }).profile).toMatch(
      /allow network-outbound \(remote ip "localhost:\*".*deny network-outbound \(remote ip "localhost:8765"/s,
    );
  });

  test("allows what file watchers and Python ask the system", () => {
    expect(plan().profile).toMatch(/com\.apple\.FSEvents[^]*"kern\.sysv\."/);
  });

  test("a private folder stays in place, and only a writable one takes sockets", () => {
    const [bind, connect] = ["allow network-bind", "allow network-outbound"];
    const files = ["allow file-read*", "allow file-write*", "deny file-write-unlink"];
    expect(rulesOn("/private/tmp/p/own")).toEqual([bind, connect, ...files]);
    expect(rulesOn("/private/tmp/p/own/deep")).toEqual(["deny file-write-unlink"]);
    expect(rulesOn("/private/tmp/p/own/deep/shown")).toEqual(["allow file-read*", "deny file-write*"]);
  });

  test("a nested sandbox is a named error", () => {
    expect(probeFailure("node", 71, "sandbox-exec: sandbox_apply: Operation not permitted")).toMatchObject({
      code: "sandbox_setup_failed",
      hint: expect.stringContaining("already inside"),
    });
  });
});

test("an MXC request lists each path by its access, and denies the network", () => {
  expect(
    planMxc(rules, { line: "x", cwd: ODD, env: {}, openNetwork: false, readable: ["/usr", "/Users/a/.ssh/bin"] }),
  ).toMatchObject({
    filesystem: {
      readwritePaths: [ODD, "/private/tmp/p/own"],
      readonlyPaths: ["/usr", `${ODD}/deep/.git`, "/private/tmp/p/own/deep/shown"],
      deniedPaths: ["/Users/a/.ssh", "/private/tmp"],
    },
    network: { egress: { default: "deny" } },
  });
});

describe("MXC on Windows", () => {
  const PROGRAMS = "C:\\mxc\\bin\\x64";
  const hostOf = ({ tier = "appcontainer-dacl", steps = [] as string[], denies = false, loopback = false }) => {
    const warnings = steps.map(
      (step) => `AppContainer + DACL tier selected. Run \`wxc-host-prep ${step}\` (elevated).`,
    );
    const probes = { baseContainerSupportsDenyPaths: denies, baseContainerSupportsIngressHostLoopbackAllow: loopback };
    return readWindowsHost(JSON.stringify({ tier, warnings, probes }), PROGRAMS);
  };
  const requestOn = (windows) =>
    planMxc(rules, { line: "x", cwd: ODD, env: {}, openNetwork: true, readable: [], windows });

  test("PowerShell gets the window system, but no clipboard and no way to type elsewhere", () => {
    expect(requestOn(hostOf({})).ui).toEqual({ disable: false, clipboard: "none", allowInputInjection: false });
    expect(requestOn(undefined)).not.toHaveProperty("ui");
  });

  test("the host's loopback is asked for only where MXC accepts that", () => {
    const newest = { tier: "base-container", denies: true, loopback: true };
    for (const windows of [undefined, hostOf(newest)])
      expect(requestOn(windows).network.ingress).toEqual({ default: "allow", hostLoopback: "allow" });
    expect(hostOf(newest).notes).toEqual([]);
    for (const lack of [{ tier: "appcontainer-dacl" }, { denies: false }, { loopback: false }]) {
      const host = hostOf({ ...newest, ...lack });
      expect(requestOn(host).network.ingress).toEqual({ default: "allow", hostLoopback: "deny" });
      expect(host.notes).toEqual([expect.stringContaining("loopback closed")]);
    }
  });

  test("a missing preparation is named with its command", () => {
    const command = '"C:\\mxc\\bin\\x64\\wxc-host-prep.exe"';
    expect(() => hostOf({ steps: ["prepare-system-drive"] })).toThrow(
      expect.objectContaining({ hint: expect.stringContaining(`${command} prepare-system-drive`) }),
    );
    expect(hostOf({ steps: ["prepare-null-device"] }).notes[0]).toContain(`${command} prepare-null-device`);
  });

  test.each(["", "not JSON", '{"error":"no tier","warnings":[]}'])("a probe that prints %j is a failure", (output) => {
    expect(() => readWindowsHost(output, PROGRAMS)).toThrow("could not examine");
  });
});

describe("Windows", () => {
  /** The C runtime's rules, as Microsoft documents them. */
  function split(line) {
    const args = [];
    let [current, quoted] = [undefined, false];
    for (const [token, slashes] of line.matchAll(/(\\*)"|./gs)) {
      if (slashes === undefined && /[ \t]/.test(token) && !quoted) [args[args.length], current] = [current, undefined];
      else if (slashes === undefined) current = (current ?? "") + token;
      else {
        current = (current ?? "") + "\\".repeat(slashes.length >> 1) + (slashes.length % 2 ? '"' : "");
        if (slashes.length % 2 === 0) quoted = !quoted;
      }
    }
    return [...args, current];
  }

  test("arguments stay intact", () => {
    const argument = fc.string({ unit: fc.constantFrom("a", " ", '"', "\\", "\t", "&", "é") });
    fc.assert(
      fc.property(fc.array(argument, { minLength: 1 }), (args) => {
        expect(split(args.map(quoteArgument).join(" "))).toEqual(args);
      }),
      { ...SEEDED, numRuns: 1000 },
    );
  });

  test("with PATHEXT stripped a shim still resolves, and never from the current folder", () => {
    expect(windowsProgramCandidates("npm", "C:\\p", { Path: '"C:\\Program Files\\nodejs";' })).toEqual(
      ["com", "exe", "bat", "cmd"].map((extension) => `C:\\Program Files\\nodejs\\npm.${extension}`),
    );
    expect(withWindowsDefaults({ Path: "x" }, { SystemRoot: "D:\\Win", TOKEN: "t" })).toEqual({
      PATH: "x",
      SYSTEMROOT: "D:\\Win",
      PATHEXT: ".COM;.EXE;.BAT;.CMD",
      NODEFAULTCURRENTDIRECTORYINEXEPATH: "1",
    });
  });

  test("a .cmd gets each argument quoted for cmd.exe, or is refused", () => {
    expect(windowsCommand("C:\\n\\npm.cmd", ["npm", "--version", "a&b", '" & calc', "%PATH%"], {}).line).toBe(
      String.raw`C:\Windows\System32\cmd.exe /d /e:on /v:off /s /c ""C:\n\npm.cmd" --version "a&b" """ & calc" "%%cd:~,%PATH%%cd:~,%""`,
    );
    expect(() => windowsCommand("a.BAT. ", ["a", "x\ny"], {})).toThrow("line break");
  });

  test("a path has one spelling, and one that Windows would read otherwise is refused", () => {
    const anchor = (name) => anchorWindowsPath(name, "C:\\p", "C:\\Users\\a");
    expect(["src/../a", "~/b", "c:/x", "\\\\?\\d:\\y"].map(anchor)).toEqual([
      "C:\\p\\a",
      "C:\\Users\\a\\b",
      "C:\\x",
      "D:\\y",
    ]);
    for (const name of [
      "nul",
      "dir/COM1.txt",
      ".git./config",
      ".git::$INDEX_ALLOCATION/x",
      "a ",
      "C:rel",
      "\\\\.\\pipe\\x",
      "//server/share/x",
    ])
      expect(() => anchor(name), name).toThrow(name);
    expect(anchorWindowsPath("x", "\\\\nas\\work\\p", "")).toBe("\\\\nas\\work\\p\\x");
    expect([pathKey("C:\\P\\.GIT", "win32"), pathKey("/P", "linux")]).toEqual(["c:\\p\\.git", "/P"]);
  });

  test("a replace is tried again while another process holds the file", () => {
    let attempts = 0;
    const held = () => {
      if (++attempts < 3) throw Object.assign(new Error("held"), { code: "EPERM" });
    };
    expect(() => retryWhileHeld(held, "linux")).toThrow("held");
    retryWhileHeld(held, "win32");
    expect(attempts).toBe(3);
  });
});
