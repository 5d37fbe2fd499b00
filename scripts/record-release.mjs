// Records what a release stores and offers, into test/release/fixtures/VERSION, which every later build must open.
//
//   node scripts/record-release.mjs CHECKOUT/dist/paddock.js
//
// CHECKOUT is a built checkout of the release. The recording runs under Vitest, whose test helpers it shares.
import { existsSync, realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { startVitest } from "vitest/node";

const [program = ""] = process.argv.slice(2);
if (!existsSync(program)) {
  console.error("Usage: node scripts/record-release.mjs CHECKOUT/dist/paddock.js");
  process.exit(2);
}

await startVitest("test", [], {
  root: fileURLToPath(new URL("..", import.meta.url)),
  include: ["test/release/record.ts"],
  provide: { program: realpathSync(program) },
  testTimeout: 180_000,
  watch: false,
});
