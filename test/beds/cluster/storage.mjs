// The default storage class, of folders on the node. No provisioner runs, so each volume serves one claim, once.
import { apply } from "./kubectl.mjs";

export const VOLUME_FOLDERS = Array.from({ length: 24 }, (_, index) => `/bed/volumes/${index}`);

const STORAGE_CLASS = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: "local", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: "kubernetes.io/no-provisioner",
  volumeBindingMode: "WaitForFirstConsumer",
};

const ON_THE_NODE = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: ["bed"] }] };

function volume(path, index) {
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: `local-${index}` },
    spec: {
      storageClassName: "local",
      capacity: { storage: "100Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [ON_THE_NODE] } },
    },
  };
}

export const createStorage = () => apply(STORAGE_CLASS, ...VOLUME_FOLDERS.map(volume));
