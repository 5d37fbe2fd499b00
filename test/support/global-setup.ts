import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";

/** Gives compiled.cjs a folder for this run. With PADDOCK_TEST_PRELOAD set to nothing, Node loads the bundle as usual. */
export default function setup() {
  if (process.platform !== "linux" || process.env.PADDOCK_TEST_PRELOAD !== undefined) return undefined;
  const folder = mkdtempSync("/var/tmp/paddock-compiled-");
  process.env.PADDOCK_TEST_PRELOAD = join(folder, "compiled.cjs");
  copyFileSync(new URL("compiled.cjs", import.meta.url), process.env.PADDOCK_TEST_PRELOAD);
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
