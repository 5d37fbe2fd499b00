// From settings, grants and a disk to rules, with no process and no real disk.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { resolvePolicy } from "../../src/boundary/policy/resolve.ts";
import { secretLocations } from "../../src/boundary/policy/secrets.ts";
import { defaultSettings } from "../../src/boundary/policy/settings.ts";
import { memoryDisk } from "../support/memory-disk.ts";
import { SEEDED } from "../support/world.ts";

const FILES = {
  "/home/me/.ssh/id": "key",
  "/home/me/.ssh/known_hosts": "",
  "/home/me/.npmrc": "registry=https://npm.example.com/\n//npm.example.com/:_authToken=PLANTED\n",
  "/home/me/.config/paddock/config.json": "{}",
  "/home/me/.state/paddock/log": "",
  "/home/me/project/.git/config": "",
  "/home/me/project/src/a": "",
  "/home/me/project/tools/paddock/main.js": "",
  "/home/me/other/b": "",
  "/run/service/socket": { kind: "socket" },
  "/run/resolve/resolv.conf": "",
  "/etc/resolv.conf": { link: "/run/link/resolv.conf" },
  "/run/link": { link: "resolve" },
  "/tmp/note": "",
};
const PROJECT = "/home/me/project";
const PROTECTIONS = [{ path: `${PROJECT}/.git` }, { path: `${PROJECT}/.claude`, placeholder: {} }];
const write = (target) => ({ kind: "write", target });
const read = (target) => ({ kind: "read", target });

function policyFor({ profile = "agent", filesystem = {}, files = {}, disk = {}, workspace = PROJECT, ...input } = {}) {
  const settings = defaultSettings(profile);
  Object.assign(settings.filesystem, filesystem);
  const host = {
    workspace,
    home: "/home/me",
    secrets: secretLocations("/home/me", {}),
    gitConfigs: [],
    stateFolders: ["/home/me/.state/paddock"],
    configFolders: ["/home/me/.config/paddock"],
    runtimeFolders: ["/run"],
    trusted: [`${PROJECT}/tools/paddock`],
    needed: ["/etc/resolv.conf"],
  };
  const privateAreas = [{ path: "/tmp", source: "/scratch/tmp", isOverlay: false }];
  const usual = { grants: [], protections: PROTECTIONS, deniedMatches: [], repositoryConfigs: [], privateAreas };
  return resolvePolicy({ settings, host, ...usual, ...input }, memoryDisk({ ...FILES, ...files }, disk));
}

/** `expected` gives the access and the reason for some paths. */
function expectRules({ rules }, expected) {
  const describePath = (path) => `${rules.ruleFor(path).access} ${rules.ruleFor(path).reason}`;
  expect(Object.fromEntries(Object.keys(expected).map((path) => [path, describePath(path)]))).toEqual(expected);
}

describe("profiles", () => {
  test("agent writes the project, hides secrets, and keeps what programs need", () => {
    const policy = policyFor();
    expectRules(policy, {
      "/etc/passwd": "read_only default",
      "/home/me/project/src/a": "read_write workspace",
      "/home/me/project-2": "read_only default",
      "/home/me/project/.git/config": "read_only protected",
      "/home/me/project/.claude/settings.json": "read_only protected",
      "/home/me/project/tools/paddock/main.js": "read_only paddock",
      "/home/me/.ssh/id": "deny secret",
      "/home/me/.config/paddock/config.json": "deny paddock",
      "/home/me/.state/paddock/log": "deny paddock",
      "/run/service/socket": "deny host",
      "/run/resolve/resolv.conf": "read_only needed",
      "/tmp/note": "read_write private",
    });
    expect(policy.rules.at("/home/me/.npmrc").redacted).toBe("registry=https://npm.example.com/\n");
    expect(policy.neededLinks).toEqual([{ path: "/run/link", target: "resolve" }]);
  });

  test("read_only writes nothing, and shows secrets but not Paddock's state", () => {
    expectRules(policyFor({ profile: "read_only" }), {
      "/home/me/project/src/a": "read_only workspace",
      "/home/me/.ssh/id": "read_only default",
      "/home/me/.state/paddock/log": "deny paddock",
    });
  });

  test.each(["/home/me", "/home", "/"])("a workspace at %s is read-only", (workspace) => {
    expectRules(policyFor({ workspace }), {
      "/home/me/.profile": "read_only workspace",
      "/home/me/.ssh/id": "deny secret",
    });
  });
});

describe("the configuration and grants", () => {
  test("the narrowest rule decides, and on one path deny beats read_write, which beats read_only", () => {
    const filesystem = { read_only: ["/a", "/b", "/a/b/c"], read_write: ["/a", "/b"], deny: ["/b"] };
    expectRules(policyFor({ filesystem, files: { "/a/b/c/": {}, "/b/": {} } }), {
      "/a/b": "read_write config",
      "/a/b/c/d": "read_only config",
      "/b/d": "deny config",
    });
  });

  test("a grant opens a secret or a protected path only by naming it", () => {
    expectRules(policyFor({ grants: [write("/home/me"), read("/home/me/.ssh/known_hosts")] }), {
      "/home/me/other/b": "read_write grant",
      "/home/me/.ssh/id": "deny secret",
      "/home/me/.ssh/known_hosts": "read_only grant",
      "/home/me/project/.git/config": "read_only protected",
    });
    const policy = policyFor({ grants: [write(`${PROJECT}/.git`)] });
    expectRules(policy, { "/home/me/project/.git/index": "read_write grant" });
    expect(policy.protectedNames).toEqual([`${PROJECT}/.claude`]);
  });

  test("a read grant takes no writing away", () => {
    const grants = [write("/home/me/other"), read("/home/me/other"), read(`${PROJECT}/src`)];
    expectRules(policyFor({ grants }), {
      "/home/me/other/b": "read_write grant",
      "/home/me/project/src/a": "read_write workspace",
    });
  });

  test("no set of grants opens a denied path or Paddock's own, and their order is of no account", () => {
    const closed = ["/home/me/other/b", "/home/me/project/src/a", "/home/me/.state/paddock/log"];
    const targets = [...closed, "/", "/home/me", "/home/me/other", "/home/me/.state/paddock", `${PROJECT}/src`];
    const grant = fc.record({
      kind: fc.constantFrom("read", "write", "socket", "device"),
      target: fc.constantFrom(...targets, `${PROJECT}/tools`, `${PROJECT}/tools/paddock`),
    });
    const denying = { filesystem: { deny: ["/home/me/other"] }, deniedMatches: [`${PROJECT}/src`] };
    fc.assert(
      fc.property(fc.array(grant, { maxLength: 6 }), (grants) => {
        const { rules } = policyFor({ ...denying, grants });
        expect(closed.map((path) => rules.ruleFor(path).access)).toEqual(["deny", "deny", "deny"]);
        expect(rules.ruleFor(`${PROJECT}/tools/paddock/main.js`).access).toBe("read_only");
        expect(policyFor({ ...denying, grants: grants.toReversed() }).rules.sorted()).toEqual(rules.sorted());
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });
});

describe("what the agent can do to the disk", () => {
  test("a root that has become a symlink opens nothing", () => {
    const files = { [`${PROJECT}/out`]: { link: "/home/me/other" }, [`${PROJECT}/in`]: { link: "/home/me/.ssh" } };
    const filesystem = { read_write: [`${PROJECT}/out`] };
    const policy = policyFor({ files, filesystem, grants: [write(`${PROJECT}/out`), read(`${PROJECT}/in/id`)] });
    expect(policy.rules.sorted()).toEqual(policyFor().rules.sorted());
  });

  test("a protected name that is a symlink protects its target, and reveals none", () => {
    const files = { [`${PROJECT}/.vscode`]: { link: "src" }, [`${PROJECT}/.envrc`]: { link: "../.ssh/id" } };
    const policy = policyFor({ files, protections: Object.keys(files).map((path) => ({ path })) });
    expectRules(policy, { "/home/me/project/src/a": "read_only protected", "/home/me/.ssh/id": "deny secret" });
    expect(policy.protectedLinks).toEqual(Object.keys(files));
  });

  test("a secret that is a symlink hides its target", () => {
    const files = { "/home/me/.aws": { link: "other" } };
    expectRules(policyFor({ files }), { "/home/me/other/b": "deny secret" });
  });

  test("a locked folder, or a file in the way, takes the rule of what it could hold", () => {
    const policy = policyFor({
      files: { [`${PROJECT}/.github`]: "" },
      disk: { locked: [`${PROJECT}/src`] },
      filesystem: { deny: [`${PROJECT}/src/keys`] },
      protections: [{ path: `${PROJECT}/.github/hooks`, placeholder: {} }],
    });
    expectRules(policy, { "/home/me/project/src/a": "deny config", "/home/me/project/.github": "read_only protected" });
  });

  test("a placeholder changes no rule", () => {
    const files = { [`${PROJECT}/.claude/`]: { isPlaceholder: true } };
    expect(policyFor({ files }).rules.sorted()).toEqual(policyFor().rules.sorted());
  });
});

test("a secret is hidden under every name that a second mount gives it", () => {
  const mounts = [
    { id: "1", device: "8:1", root: "/", path: "/" },
    { id: "2", device: "8:1", root: "/home", path: "/mnt/again" },
  ];
  const files = { "/mnt/again/me/.ssh/": { sameAs: "/home/me/.ssh" } };
  expectRules(policyFor({ files, disk: { mounts } }), {
    "/mnt/again/me/.ssh/id": "deny secret",
    "/mnt/again/me/other": "read_only default",
  });
});
