// The invariants of bubblewrap's mount plan, over random policies.
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { missingMounts, planMounts } from "../../src/boundary/launch/bubblewrap/plan.ts";
import { RuleSet } from "../../src/boundary/policy/rules.ts";
import { SEEDED } from "../support/world.ts";

// "a-b" sorts between "a" and "a/a".
const NAMES = ["a", "a-b", "c"];
const below = (folders) => folders.flatMap((folder) => NAMES.map((name) => `${folder}/${name}`));
const LEVELS = [below([""]), below(below([""])), below(below(below([""]))), below(below(below(below([""]))))];
const PATHS = LEVELS.flat();
const isBelow = (path, folder) => path.startsWith(`${folder}/`);

const anyPath = fc.oneof(...LEVELS.map((level) => fc.constantFrom(...level)));
const anyRule = fc.record({ path: anyPath, access: fc.constantFrom("read_write", "read_only", "deny") });
const anyRules = fc.uniqueArray(anyRule, { selector: ({ path }) => path, minLength: 3, maxLength: 14 });

function planFor(rules, options = {}, rest = {}) {
  const set = new RuleSet();
  for (const rule of rules) set.set({ reason: "config", kind: "directory", ...rule });
  const policy = { rules: set, neededLinks: [], protectedNames: [], protectedLinks: [], ...rest };
  return planMounts(policy, { placeholders: true, hostSockets: [], ...options });
}

/** As in the kernel: a mount covers all that was mounted at or below its path before. */
const topMount = (mounts, path) => mounts.findLast((mount) => mount.path === path || isBelow(path, mount.path));

function accessUnder(mounts, path) {
  const mount = topMount(mounts, path);
  if (mount && mount.type !== "bind") return "deny";
  return mount?.writable ? "read_write" : "read_only";
}

function accessByRules(rules, path) {
  const covering = rules.filter((rule) => rule.path === path || isBelow(path, rule.path));
  return covering.toSorted((a, b) => b.path.length - a.path.length)[0]?.access ?? "read_only";
}

const check = (...parts) => fc.assert(fc.property(...parts), { ...SEEDED, numRuns: 300 });
const brief = ({ mounts }) => mounts.map(({ type, path, reason }) => `${type} ${path} ${reason}`);

test("the mounts give every path the access of its narrowest rule, and each comes after those above it", () => {
  check(anyRules, (rules) => {
    const { mounts } = planFor(rules);
    expect(PATHS.map((path) => accessUnder(mounts, path))).toEqual(PATHS.map((path) => accessByRules(rules, path)));
    expect(mounts.filter((mount) => topMount(mounts, mount.path) !== mount)).toEqual([]);
    expect(mounts.filter(({ type, source, path }) => type === "bind" && source !== path)).toEqual([]);
  });
});

test("no folder that could be renamed lies above a mount", () => {
  let pins = 0;
  check(anyRules, anyPath, (rules, socket) => {
    const { mounts } = planFor(rules, { hostSockets: [{ path: `${socket}/socket` }] });
    pins += mounts.filter(({ reason }) => reason === "pin").length;
    const isMountPoint = (path) => mounts.some((mount) => mount.path === path);
    const canBeRenamed = (path) => accessUnder(mounts, dirname(path)) === "read_write" && !isMountPoint(path);
    const aboveMounts = PATHS.filter((folder) => mounts.some(({ path }) => isBelow(path, folder)));
    expect(aboveMounts.filter(canBeRenamed)).toEqual([]);
    expect(accessUnder(mounts, `${socket}/socket`)).toBe("deny");
  });
  expect(pins).toBeGreaterThan(100);
});

test("a rule that changes nothing gets no mount, unless it pins the way to another", () => {
  check(anyRules, (rules) => {
    const { mounts } = planFor(rules);
    const changesNothing = ({ path }) => accessByRules(rules, path) === accessByRules(rules, dirname(path));
    const isNeededPin = ({ path, writable }) => writable && mounts.some((other) => isBelow(other.path, path));
    expect(mounts.filter((mount) => changesNothing(mount) && !isNeededPin(mount))).toEqual([]);
  });
});

test("attaching what is missing gives a running sandbox the whole plan, each mount with all below it", () => {
  check(anyRules, fc.array(fc.boolean(), { minLength: 40, maxLength: 40 }), (rules, stays) => {
    const { mounts } = planFor(rules);
    const held = mounts.filter((_, index) => stays[index]);
    const trees = missingMounts(mounts, (mount) => held.includes(mount));
    for (const [top, ...rest] of trees) {
      expect(held).not.toContain(top);
      expect(rest).toEqual(mounts.filter(({ path }) => isBelow(path, top.path)));
    }
    expect(new Set(trees.flat()).size).toBe(trees.flat().length);
    const after = [...held, ...trees.flat()];
    expect(mounts.filter((mount) => topMount(after, mount.path) !== mount)).toEqual([]);
    expect(missingMounts(mounts, () => true)).toEqual([]);
  });
});

test("an absent path gets a placeholder only where it could be made, and only when they are asked for", () => {
  const absent = (path, placeholder) => ({
    path,
    access: "read_only",
    reason: "protected",
    kind: "absent",
    placeholder,
  });
  const rules = [
    { path: "/p", access: "read_write" },
    absent("/p/.github/hooks", {}),
    absent("/p/config", { content: "" }),
    absent("/p/.envrc", undefined),
    { ...absent("/elsewhere/keys", {}), access: "deny" },
  ];
  expect(planFor(rules).placeholders).toEqual([
    { path: "/p/.github" },
    { path: "/p/.github/hooks" },
    { path: "/p/config", content: "" },
  ]);
  expect(planFor(rules).mounts.map(({ isFolder }) => isFolder)).toEqual([true, true, true, false]);
  expect(brief(planFor(rules, { placeholders: false }))).toEqual(["bind /p config"]);
});

test("a project below a private /tmp lies in a read-only frame", () => {
  const backing = { source: "/scratch", isOverlay: false };
  const plan = planFor([
    { path: "/tmp", access: "read_write", reason: "private", backing },
    { path: "/tmp/a/b/c/project", access: "read_write", reason: "workspace" },
  ]);
  expect(brief(plan)).toEqual(["bind /tmp private", "mask_folder /tmp/a host", "bind /tmp/a/b/c/project workspace"]);
  expect([plan.mounts[0].source, plan.mountPoints]).toEqual(["/scratch", ["/scratch/a"]]);
});

test("files, devices, sockets and links each get their own kind of mount", () => {
  const rules = [
    { path: "/dev/kvm", access: "read_write", reason: "grant", kind: "device" },
    { path: "/h/.netrc", access: "deny", reason: "secret", kind: "file" },
    { path: "/h/.npmrc", access: "read_only", reason: "secret", kind: "file", redacted: "clean" },
    { path: "/h/granted", access: "read_only", reason: "grant", kind: "socket" },
    { path: "/p", access: "read_write" },
    { path: "/run", access: "deny", reason: "host" },
  ];
  const links = { protectedLinks: ["/p/.claude"], neededLinks: [{ path: "/run/link", target: "x" }] };
  const hostSockets = [{ path: "/h/granted" }, { path: "/h/socket" }];
  expect(brief(planFor(rules, { hostSockets }, links))).toEqual([
    "device /dev/kvm grant",
    "mask_file /h/.netrc secret",
    "data /h/.npmrc secret",
    "mask_file /h/socket socket",
    "bind /p config",
    "pin_link /p/.claude protected",
    "mask_folder /run host",
    "symlink /run/link needed",
  ]);
  // A running sandbox has a mask on the socket, which only another mount can lift.
  expect(brief(planFor(rules, { mounted: new Set(["/h/granted"]) }))).toContain("bind /h/granted grant");
});
