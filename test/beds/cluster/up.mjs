// Starts the cluster, runs a command beside it, and ends with that command's status. run.mjs starts this as the first
// process of new namespaces, so the kernel ends all the rest with it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { HOST } from "../clients.mjs";
import { startControlPlane } from "./control-plane.mjs";
import { writeIdentities } from "./identities.mjs";
import { get } from "./kubectl.mjs";
import { setUpNetwork } from "./network.mjs";
import { startNode } from "./node.mjs";
import { createStorage } from "./storage.mjs";

// A namespace's first process gets only the signals that it handles.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const [pieces, program, ...args] = process.argv.slice(2);
const folder = process.env.PADDOCK_CLUSTER;

setUpNetwork();
writeIdentities(folder, [HOST]);
await startControlPlane(folder);
await createStorage();
console.error(`The control plane is ready after ${Math.round(process.uptime())} s. Its logs are in ${folder}`);
await startNode(folder, JSON.parse(pieces));
const { kubeletVersion, containerRuntimeVersion, kernelVersion } = (await get("node/bed")).status.nodeInfo;
const versions = `kubelet ${kubeletVersion}, ${containerRuntimeVersion} and Linux ${kernelVersion}`;
console.error(`The node is ready after ${Math.round(process.uptime())} s, with ${versions}`);

const [status] = await once(spawn(program, args, { stdio: "inherit" }), "exit");
process.exit(status ?? 1);
