// What a user can audit and patch: which libraries are in dist/, and the way back from it to the source.
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { checkListed } from "../../scripts/bundled-packages.mjs";
import { send, startServe } from "../support/serve.ts";
import { finished, makeWorld, names, PADDOCK, put, read } from "../support/world.ts";

const DIST = dirname(PADDOCK);
const { dependencies } = JSON.parse(read(join(DIST, "../package.json")));
const scripts = names(DIST).filter((name) => name.endsWith(".js"));

function mapOf(script) {
  const [, address] = /\n\/\/# sourceMappingURL=(.*)$/.exec(read(join(DIST, script))) ?? [];
  return address && JSON.parse(read(join(DIST, address)));
}

const maps = scripts.map(mapOf).filter(Boolean);
const bundled = new Set<string>(
  maps.flatMap(({ sources }) => sources.flatMap((path) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [])),
);

test("each bundled library is a dependency, pinned to the version in the bundle", () => {
  const notices = read(join(DIST, "THIRD-PARTY-NOTICES.txt"));
  expect([...bundled]).toEqual(expect.arrayContaining(["preact", "zod"]));
  expect([...bundled].filter((name) => !notices.includes(`${name} ${dependencies[name]} (`))).toEqual([]);
});

test("the build refuses to bundle a library that is no dependency", () => {
  expect(() => checkListed([{ name: "zod" }, { name: "undici" }], dependencies)).toThrow(/list them: undici$/);
});

test("the lock file names no registry", () => {
  const { packages } = JSON.parse(read(join(DIST, "../package-lock.json")));
  expect(packages).toHaveProperty("node_modules/zod");
  expect(Object.keys(packages).filter((path) => "resolved" in packages[path])).toEqual([]);
});

test("no library that faces the network is bundled", () => {
  const facing = ["hono", "@hono/node-server", "ws", "jose", "@peculiar/x509", "@kubernetes/client-node"];
  expect(facing.filter((name) => bundled.has(name) || !dependencies[name])).toEqual([]);
});

test("`paddock serve` runs the library that is in node_modules", async () => {
  const world = makeWorld();
  const copy = join(world.outside, "paddock");
  cpSync(DIST, join(copy, "dist"), { recursive: true, filter: (path) => !path.endsWith(".map") });
  // Node looks in the nearer folder first.
  symlinkSync(join(DIST, "../node_modules"), join(world.outside, "node_modules"));
  put(join(copy, "node_modules/jose/index.js"), 'throw new Error("the patched jose");');
  const { stderr } = await finished(
    world.spawn(process.execPath, [join(copy, "dist/paddock.js"), "serve", "--port=0"]),
  );
  expect(stderr).toContain("the patched jose");
});

test("each script has a map that holds its sources", () => {
  // The bundler's own helpers have no source.
  expect(scripts.filter((name) => !mapOf(name) && !name.includes("rolldown-runtime"))).toEqual([]);
  const missing = maps.flatMap(({ sources, sourcesContent }) =>
    sources.filter((path, index) => !sourcesContent[index] || !existsSync(join(DIST, path))),
  );
  // Only the version is taken from the manifest.
  expect(missing.filter((path) => path !== "../package.json")).toEqual([]);
});

test.each([
  ["paddock.js", "./sandbox.js", "src/fronts/cli/main.ts"],
  ["sandbox.js", "The package koffi is not installed", "src/os/locations.ts"],
  ["serve.js", "Listening on ", "src/fronts/cli/serve.ts"],
  ["console-page.js", "new WebSocket(", "src/fronts/remote/console/page/"],
])("a place in %s leads back to its line in the source", (script, text, source) => {
  const lines = read(join(DIST, script)).split("\n");
  const line = lines.findIndex((candidate) => candidate.includes(text));
  const map = mapOf(script);
  const { originalSource, originalLine } = new SourceMap(map).findEntry(line, lines[line].indexOf(text));
  expect(originalSource).toContain(source);
  expect(map.sourcesContent[map.sources.indexOf(originalSource)].split("\n")[originalLine]).toContain(text);
});

test("the console serves its script's map", async () => {
  const script = `${(await startServe(makeWorld(), [])).url}/console/page.js`;
  const [, address] = /sourceMappingURL=(.*)$/.exec((await send(script)).text);
  expect((await send(new URL(address, script))).json().sources).toContain("../src/fronts/remote/console/page/main.tsx");
});
