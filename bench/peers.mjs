// The programs that Paddock is compared with. They are installed for the benchmarks only.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const FOLDER = fileURLToPath(new URL("peers", import.meta.url));
/** srt, Desktop Commander and the conformance suite want Node 24. */
export const NODE_24 = process.env.NODE_24 ?? process.execPath;

export const peerPath = (...parts) => join(FOLDER, "node_modules", ...parts);

export function installPeers() {
  const { dependencies } = JSON.parse(readFileSync(join(FOLDER, "package.json"), "utf8"));
  if (Object.keys(dependencies).every((name) => existsSync(peerPath(name)))) return;
  // Desktop Commander's install script would report the installation to its makers.
  const install = ["install", "--ignore-scripts", "--no-package-lock", "--no-audit"];
  execFileSync("npm", install, { cwd: FOLDER, stdio: [0, 2, 2] });
}

export const versionOf = (name) => JSON.parse(readFileSync(peerPath(name, "package.json"), "utf8")).version;
