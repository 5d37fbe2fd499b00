// The programs of the cluster: Kubernetes, etcd and CoreDNS from conda-forge, and Debian's CNI plugins.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { unpackPackage } from "../debian.mjs";
import { cached, installFromConda } from "../host.mjs";

const FROM_CONDA = ["kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3", "coredns=1"];
const FROM_DEBIAN = "containernetworking-plugins";

/** A folder with `bin` and `cni`. */
export function clusterPrograms() {
  return cached("kubernetes", [FROM_CONDA, FROM_DEBIAN], (result, scratch) => {
    installFromConda(join(scratch, "conda"), FROM_CONDA);
    renameSync(join(scratch, "conda/bin"), join(result, "bin"));
    unpackPackage(FROM_DEBIAN, join(scratch, "debian"), scratch);
    renameSync(join(scratch, "debian/usr/lib/cni"), join(result, "cni"));
  });
}
