// The cluster's one node: the VM, with containerd, a kubelet, kube-proxy and a CNI.
import { copyFileSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkDisk } from "../check-disk.mjs";
import { qemuCommand } from "../qemu.mjs";
import { startDaemon } from "./daemon.mjs";
import { PAUSE_IMAGE } from "./image-store.mjs";
import { kubectl, until } from "./kubectl.mjs";
import { buildLayer, slimSettings } from "./layers.mjs";
import { CONTROL_PLANE, LINK, NODE, PODS } from "./network.mjs";
import { writeImage } from "./oci.mjs";
import { VOLUME_FOLDERS } from "./storage.mjs";

export const IMAGE = "bed.test/paddock:slim";

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
cni = { bin_dir = "/bed/inputs/cni", conf_dir = "/bed/inputs" }
`;

const CNI = {
  cniVersion: "1.0.0",
  name: "bed",
  plugins: [{ type: "ptp", ipam: { type: "host-local", subnet: PODS, routes: [{ dst: "0.0.0.0/0" }] } }],
};

const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  authentication: { x509: { clientCAFile: "/bed/inputs/cert.pem" } },
  authorization: { mode: "AlwaysAllow" },
  clusterDNS: [CONTROL_PLANE],
  clusterDomain: "cluster.local",
  // Measuring the volumes is slow under emulation.
  volumeStatsAggPeriod: "1h",
};

const script = `
link=$(basename /sys/class/net/e*)
ip address add ${NODE}/24 dev "$link"
ip link set "$link" up
ip route add default via ${CONTROL_PLANE}
sysctl --quiet net.ipv4.ip_forward=1
mkdir -p /var/lib/containerd ${VOLUME_FOLDERS.join(" ")}
mount /dev/vdc /var/lib/containerd
cd /bed/inputs
cp containerd.toml /etc/containerd/config.toml
systemctl start containerd
ctr --namespace k8s.io images import paddock.tar
# Collecting garbage less often spares the emulated processors.
export GOGC=400
./kube-proxy --kubeconfig=proxy.kubeconfig --cluster-cidr=${PODS} &
./kubelet --kubeconfig=kubelet.kubeconfig --config=kubelet.json --node-ip=${NODE} --housekeeping-interval=30s
`;

export async function startNode(folder, { programs, system, store, layers }) {
  function prepare({ inputs }) {
    for (const name of ["kubelet", "kube-proxy"]) copyFileSync(join(programs, "bin", name), join(inputs, name));
    cpSync(join(programs, "cni"), join(inputs, "cni"), { recursive: true });
    for (const name of ["cert.pem", "kubelet.kubeconfig", "proxy.kubeconfig"])
      copyFileSync(join(folder, name), join(inputs, name));
    writeFileSync(join(inputs, "containerd.toml"), CONTAINERD);
    writeFileSync(join(inputs, "bed.conflist"), JSON.stringify(CNI));
    writeFileSync(join(inputs, "kubelet.json"), JSON.stringify(KUBELET));
    writeImage(join(inputs, "paddock.tar"), {
      name: IMAGE,
      settings: slimSettings(),
      storedLayers: layers,
      layers: [buildLayer(folder)],
    });
  }
  const disk = await checkDisk(folder, { user: "root", script, prepare, needsCheckout: false }, "amd64");
  const devices = [
    ["-drive", `file=${store},format=raw,if=virtio,snapshot=on`],
    ["-netdev", `tap,id=link,ifname=${LINK},script=no,downscript=no`, "-device", "virtio-net-pci,netdev=link,romfile="],
    // The node's clock counts instructions, so the hub's time limits hold however slow the emulation is.
    ["-icount", "shift=0", "-smp", "1"],
  ].flat();
  startDaemon(folder, qemuCommand({ architecture: "amd64", system, disk, scratch: folder, devices }));
  await until("the node is ready", () => kubectl(["wait", "node/bed", "--for=condition=Ready", "--timeout=0"]));
}
