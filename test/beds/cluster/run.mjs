// `npm run test:cluster` builds a Kubernetes cluster of one emulated node, and runs checks.mjs on it.
// `npm run test:cluster -- COMMAND...` runs that command in their place, with kubectl set up: `bash`, for one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ARCHITECTURES } from "../architectures.mjs";
import { installPackages, withScratch } from "../host.mjs";
import { systemDisk } from "../system-disk.mjs";
import { imageStore } from "./image-store.mjs";
import { modulesLayer, systemLayer } from "./layers.mjs";
import { clusterPrograms } from "./programs.mjs";

const TIME_LIMIT = ["timeout", "--foreground", "--signal=KILL", "2h"];
const NAMESPACES = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"];
const here = (name) => fileURLToPath(new URL(name, import.meta.url));

if (process.getuid?.() !== 0 || process.arch !== "x64") {
  console.error("The cluster is built with apt and chroot, so this needs root on Debian for x86-64.");
  process.exit(2);
}

const programs = await clusterPrograms();
installPackages(["e2fsprogs", "git", "iproute2", "openssl", ARCHITECTURES.amd64.qemuPackage]);
const system = await systemDisk("amd64");
const layers = [await systemLayer(), await modulesLayer()];
const pieces = { programs, system, layers, store: await imageStore(layers) };

const given = process.argv.slice(2);
const command = given.length > 0 ? given : [process.execPath, "--test-reporter=spec", here("checks.mjs")];
const up = [process.execPath, here("up.mjs"), JSON.stringify(pieces), ...command];
const [program, ...args] = [...TIME_LIMIT, ...NAMESPACES, ...up];

process.exitCode = await withScratch(async (folder) => {
  // No proxy of this machine can be reached from the namespace, so its variables stay out.
  const env = {
    PATH: `${join(programs, "bin")}:${process.env.PATH}`,
    TERM: process.env.TERM,
    HOME: folder,
    KUBECONFIG: join(folder, "admin.kubeconfig"),
    PADDOCK_CLUSTER: folder,
  };
  const child = spawn(program, args, { stdio: "inherit", env });
  // `timeout` answers an alarm as it does the end of its time.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill("SIGALRM"));
  const [status] = await once(child, "exit");
  return status ?? 1;
});
