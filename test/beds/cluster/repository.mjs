// A git server beside the control plane, for the sessions to clone from.
import { spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { output } from "../host.mjs";
import { CONTROL_PLANE } from "./network.mjs";

/** Returns the URL, and the commit of the branch `feature`, which is not the default one. */
export function serveRepository() {
  const served = join(process.env.PADDOCK_CLUSTER, "git");
  const cwd = join(served, "project");
  mkdirSync(cwd, { recursive: true });
  const git = (...args) => output("git", ["-c", "user.name=Bed", "-c", "user.email=bed@example.org", ...args], { cwd });
  git("init", "--quiet", "--initial-branch=main");
  git("commit", "--quiet", "--allow-empty", "--message=Start");
  git("switch", "--quiet", "--create", "feature");
  writeFileSync(join(cwd, "feature.txt"), "from the branch\n");
  git("add", ".");
  git("commit", "--quiet", "--message=Add a feature");
  git("switch", "--quiet", "main");

  const options = ["--export-all", `--base-path=${served}`, `--listen=${CONTROL_PLANE}`];
  spawn("git", ["daemon", ...options], { stdio: "ignore" }).unref();
  return { url: `git://${CONTROL_PLANE}/project`, commit: git("rev-parse", "feature") };
}
