// The person's side of the history: at a screen, and on the command line.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { ProjectHistory } from "../../src/session/history/project-history.ts";

/** Types an undo, says yes, and returns the question. */
export async function undo(screen, line = "/undo") {
  screen.type(line);
  const request = await screen.answer("y");
  await screen.next("undone");
  return request;
}

export async function replyTo(screen, line) {
  screen.type(line);
  return (await screen.next("reply")).lines.join("\n");
}

/** Runs `paddock undo --yes`, which must succeed, and returns what it printed. */
export async function undoNow(world, ...args) {
  const result = await world.run(["undo", "--yes", ...args]);
  expect(result).toMatchObject({ code: 0, stderr: "" });
  return result.stdout;
}

export async function stepsOf(world, args = [], options = {}) {
  const { stdout } = await world.run(["steps", "--json", ...args], options);
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export const historyOf = (world) => new ProjectHistory(findLocations(world.env), world.project);

export function storedFiles(world) {
  const { folder } = historyOf(world).store.objects;
  return readdirSync(folder).map((name) => join(folder, name));
}

const anyName = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f", "x y");

/** A line of shell that changes a small tree, or fails. */
export const anyChange = fc.oneof(
  fc.tuple(anyName, fc.nat(9)).map(([path, number]) => `echo ${number} > '${path}'`),
  anyName.map((path) => `rm -rf '${path}'`),
  anyName.map((path) => `mkdir -p '${path}'`),
  fc.tuple(anyName, fc.constantFrom("700", "755", "711")).map(([path, mode]) => `chmod ${mode} '${path}'`),
  fc
    .tuple(fc.constantFrom("mv -T", "cp -aT", "ln -sfT", "ln -fT"), anyName, anyName)
    .map(([verb, from, to]) => `${verb} '${from}' '${to}'`),
);
export const anyScript = fc.array(anyChange, { minLength: 1, maxLength: 4 }).map((lines) => lines.join("; "));
export const SMALL_TREE = { a: "1", "d/a": "2", "d/e/f": "3" };
