// The recorder and the undo with no session around them, so that many trees and points of failure can be tried.
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Recorder } from "../../src/confined/history/recorder.ts";
import { Undo } from "../../src/confined/history/undo.ts";
import { stepsIn } from "../../src/history/steps.ts";
import { ProjectHistory } from "../../src/session/history/project-history.ts";
import { anyChange, SMALL_TREE } from "../support/history.ts";
import { makeWorld, put, SEEDED, treeOf } from "../support/world.ts";

// Every change that an undo makes goes through `enter`, so it can be stopped before each.
const failure = vi.hoisted(() => ({ after: Infinity }));
vi.mock("../../src/confined/history/pinned.ts", async (original) => {
  const real = await original();
  function enter(path) {
    if (failure.after-- <= 0) throw new Error("interrupted");
    return real.enter(path);
  }
  return { ...real, enter };
});

// These folders are not kept, so they can only be moved back.
const UNKEPT = { "v/pyvenv.cfg": "v", "w/pyvenv.cfg": "w" };
const place = fc.constantFrom("v", "w", "a", "d", "d/e", "d/v", "t");
const anyMove = fc.tuple(place, place).map(([from, to]) => `mv -T ${from} ${to}`);
const anyScript = fc.array(fc.oneof(anyChange, anyMove), { minLength: 1, maxLength: 5 }).map((all) => all.join("; "));

/** What each unkept folder holds, wherever it is. */
function unkeptIn(tree) {
  const folders = tree.filter(([name]) => name.endsWith("/pyvenv.cfg")).map(([name]) => name.slice(0, -10));
  const inside = (folder) => tree.filter(([name]) => `${name}/`.startsWith(folder)).map((entry) => entry.slice(1));
  return folders.map(inside).map(String).toSorted();
}

test("an undo that stops at any point can be finished, and then undone", () => {
  const world = makeWorld({ files: {} });
  const start = process.cwd();
  world.cleanups.push(() => process.chdir(start));
  let [runs, interruptions, moves] = [0, 0, 0];
  const stops = fc.array(fc.nat(12), { maxLength: 2 });
  const property = fc.property(fc.array(anyScript, { minLength: 1, maxLength: 3 }), stops, (scripts, points) => {
    const project = join(world.project, String(runs++));
    mkdirSync(project);
    for (const [name, content] of Object.entries({ ...SMALL_TREE, ...UNKEPT })) put(join(project, name), content);
    const roots = [{ path: project, denies: { filesystem: { deny: [] }, denyGlobs: [] } }];
    const history = new ProjectHistory({ state: world.outside }, project);
    history.open(roots, true);
    const { store } = history;
    const recorder = new Recorder(store, roots);
    const cut = (job?) => recorder.cut(roots, { job }, Infinity);
    function undo(steps) {
      const planned = new Undo(store, {
        selection: { steps },
        scope: {},
        roots,
        writable: [project],
        barred: [],
        moves: true,
      });
      planned.preview();
      planned.carryOut(undefined);
    }
    try {
      cut();
      const before = treeOf(project);
      for (const label of scripts) {
        const since = Date.now();
        spawnSync("sh", ["-c", label], { cwd: project });
        fc.pre(String(unkeptIn(treeOf(project))) === String(unkeptIn(before)));
        cut({ id: label + since, label, since });
      }
      const after = treeOf(project);
      fc.pre(String(after) !== String(before));
      const steps = stepsIn(store, {}).length;
      moves += Number(!["v", "w"].every((name) => after.some(([path]) => path === `${name}/pyvenv.cfg`)));

      for (const point of [...points, Infinity]) {
        failure.after = point;
        try {
          undo(steps);
          break;
        } catch (error) {
          if (point === Infinity || !error.message.includes("interrupted")) throw error;
          interruptions++;
        } finally {
          failure.after = Infinity;
          cut();
        }
      }
      expect(treeOf(project)).toEqual(before);
      undo(1);
      expect(treeOf(project)).toEqual(after);
    } finally {
      recorder.close();
    }
  });
  const numRuns = Number(process.env.RUNS ?? 40);
  fc.assert(property, { ...SEEDED, numRuns });
  expect(Math.min(interruptions, moves)).toBeGreaterThan(numRuns / 6);
}, 600_000);
