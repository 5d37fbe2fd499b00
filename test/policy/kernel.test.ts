// What the policy says of a path must be what the kernel does. RUNS makes a longer run.
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RuleSet } from "../../src/boundary/policy/rules.ts";
import { realPath } from "../../src/os/disk.ts";
import { makeWorld, put, SEEDED, WORKSPACE } from "../support/world.ts";

const FOLDERS = ["a", "a/b", "a/b/c", "a/b/c/d", "a/e f", "g", "g/h", "../outside", "../outside/i"];
const LINKS = ["l0", "l1", "l2"];
const PROBE = `
const fs = require("fs"), can = (action) => { try { action(); return true; } catch { return false; } };
console.log(JSON.stringify(process.argv.slice(1).map((path) =>
  can(() => fs.appendFileSync(path, "")) ? "read_write" : can(() => fs.readFileSync(path)) ? "read_only" : "deny")));`;

test("over random nested rules with symlinks", async () => {
  const places = [...FOLDERS, ...LINKS];
  const rule = fc.record({
    place: fc.constantFrom(...places),
    file: fc.boolean(),
    access: fc.constantFrom("read_write", "read_only", "deny"),
  });
  const targets = fc.array(fc.constantFrom(...FOLDERS), { minLength: 3, maxLength: 3 });
  const seen = new Set();
  const property = fc.asyncProperty(
    fc.array(rule, { minLength: 2, maxLength: 8 }),
    targets,
    fc.boolean(),
    async (rules, linked, writable) => {
      const world = makeWorld();
      for (const folder of FOLDERS) put(world.path(folder, "file"), "x");
      for (const [index, target] of linked.entries()) symlinkSync(target, world.path(LINKS[index]));
      const filesystem = { read_write: [], read_only: [], deny: [] };
      for (const { place, file, access } of rules) filesystem[access].push(file ? `${place}/file` : place);
      const flags = [...(writable ? WORKSPACE : []), "-c", `sandbox.filesystem=${JSON.stringify(filesystem)}`];

      const files = places.map((place) => world.path(place, "file"));
      const [said, did] = await Promise.all([
        world.run(["config", "resolve", "--json", ...flags]),
        world.sandbox([...flags, "--", "node", "-e", PROBE, ...files]),
      ]);
      const policy = new RuleSet(JSON.parse(said.stdout).paths);
      for (const { place, file, access } of rules)
        seen
          .add(access)
          .add(LINKS.includes(place) ? "link" : "plain")
          .add(file ? "file" : "folder");
      seen.add(writable ? "workspace" : "default");
      expect(did.stdout.trim(), did.stderr).toBe(
        JSON.stringify(files.map((file) => policy.ruleFor(realPath(file)).access)),
      );
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: Number(process.env.RUNS ?? 8), endOnFailure: true });
  expect(seen.size).toBe(9);
}, 600_000);
