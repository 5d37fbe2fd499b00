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

// Each process starts slowly on Windows, and more so under Wine.
const timeout = process.env.PADDOCK_SUITE === "windows" ? 120_000 : 30_000;

export default defineConfig({
  test: {
    // Another suite needs more than `npm test` installs, and has a script of its own.
    include: [`test/**/*.${process.env.PADDOCK_SUITE ?? "test"}.ts`],
    testTimeout: timeout,
    hookTimeout: timeout,
    maxWorkers: 3,
    sequence: { sequencer: WaitFirst },
    expect: { requireAssertions: true, poll: { timeout: 10_000, interval: 25 } },
  },
});
