import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const isLongWait = ({ moduleId }) => moduleId.endsWith("long-wait.test.ts");

/** The test that only waits goes first, so that the run does not end by waiting for it alone. */
class WaitFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    return [...sorted.filter(isLongWait), ...sorted.filter((file) => !isLongWait(file))];
  }
}

// Another suite needs more than `npm test` installs, and has a script of its own.
const suffix = `.${process.env.PADDOCK_SUITE ?? "test"}.ts`;
const files = readdirSync(new URL("test", import.meta.url), { recursive: true })
  .filter((name) => name.endsWith(suffix))
  .map((name) => `test/${name.replaceAll("\\", "/")}`);

// Files share their workers, since a new one must load everything again. A file that mocks a module needs its own.
const mocks = (file) => /\bvi\.(mock|doMock)\(/.test(readFileSync(new URL(file, import.meta.url), "utf8"));

// Each process starts slowly on Windows, and more so under Wine.
const timeout = process.env.PADDOCK_SUITE === "windows" ? 120_000 : 30_000;

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: "shared", include: files.filter((file) => !mocks(file)), isolate: false } },
      { extends: true, test: { name: "mocking", include: files.filter(mocks) } },
    ],
    globalSetup: "test/support/global-setup.ts",
    testTimeout: timeout,
    hookTimeout: timeout,
    maxWorkers: 3,
    sequence: { sequencer: WaitFirst },
    expect: { requireAssertions: true, poll: { timeout: 10_000, interval: 25 } },
  },
});
