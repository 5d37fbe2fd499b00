// The control plane and the cluster's DNS run outside the VM, where they need no emulation.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startDaemon } from "./daemon.mjs";
import { kubectl, until } from "./kubectl.mjs";
import { CONTROL_PLANE, SERVICES } from "./network.mjs";

const API_SERVER = [
  "kube-apiserver",
  `--advertise-address=${CONTROL_PLANE}`,
  `--service-cluster-ip-range=${SERVICES}`,
  "--etcd-servers=http://127.0.0.1:2379",
  "--tls-cert-file=cert.pem",
  "--tls-private-key-file=key.pem",
  "--token-auth-file=tokens.csv",
  "--authorization-mode=Node,RBAC",
  // The second makes an owner reference need rights too, as some distributions do.
  "--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
  "--service-account-issuer=https://kubernetes.default.svc",
  "--service-account-key-file=cert.pem",
  "--service-account-signing-key-file=key.pem",
  "--kubelet-client-certificate=cert.pem",
  "--kubelet-client-key=key.pem",
  "--kubelet-preferred-address-types=InternalIP",
];

const ALONE = ["--leader-elect=false", "--secure-port=0"];
const SCHEDULER = ["kube-scheduler", "--kubeconfig=scheduler.kubeconfig", ...ALONE];
const CONTROLLERS = [
  "kube-controller-manager",
  "--kubeconfig=controllers.kubeconfig",
  "--use-service-account-credentials",
  "--service-account-private-key-file=key.pem",
  "--root-ca-file=cert.pem",
  // It would otherwise make this folder under /usr.
  "--flex-volume-plugin-dir=flex",
  // A busy emulated node reports late.
  "--node-monitor-grace-period=5m",
  ...ALONE,
];

// It forwards nothing, so only the cluster's own names resolve.
const COREFILE = `cluster.local {
  bind ${CONTROL_PLANE}
  kubernetes {
    kubeconfig admin.kubeconfig bed
  }
}
`;

export async function startControlPlane(folder) {
  startDaemon(folder, ["etcd", "--data-dir=etcd"]);
  startDaemon(folder, API_SERVER);
  await until("the API server is ready", () => kubectl(["get", "--raw=/readyz"]));
  startDaemon(folder, SCHEDULER);
  startDaemon(folder, CONTROLLERS);
  writeFileSync(join(folder, "Corefile"), COREFILE);
  startDaemon(folder, ["coredns"]);
}
