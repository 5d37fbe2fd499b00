// Runs the comparison with a network and a /tmp of its own, so that a peer can reach only the benchmark's servers.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { installPeers, NODE_24 } from "../peers.mjs";

const PRINT = fileURLToPath(new URL("print.mjs", import.meta.url));
// The capabilities that set the namespaces up are dropped before anything else runs.
const SET_UP = `
  PATH=$PATH:/usr/sbin:/sbin ip link set lo up
  mount -t tmpfs tmpfs /tmp
  exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`;
const UNSHARE = ["--map-current-user", "--keep-caps", "--net", "--mount", "sh", "-ec", SET_UP, "-"];

installPeers();
const command = [NODE_24, PRINT, ...process.argv.slice(2)];
const { status, error } = spawnSync("unshare", [...UNSHARE, ...command], { stdio: "inherit" });
if (error) throw error;
process.exitCode = status ?? 1;
