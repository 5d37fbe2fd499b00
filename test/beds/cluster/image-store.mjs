// A disk for containerd with the large layers unpacked. Only containerd can fill it, so a VM is booted once for that.
import { join } from "node:path";
import { checkDisk } from "../check-disk.mjs";
import { busyboxImage } from "../compose/stand-in-images.mjs";
import { cached, run } from "../host.mjs";
import { boot } from "../qemu.mjs";
import { writeImage } from "./oci.mjs";

export const PAUSE_IMAGE = "bed.test/pause:bed";

const script = `
mkdir -p /var/lib/containerd
mount /dev/vdc /var/lib/containerd
systemctl start containerd
for image in /bed/inputs/*.tar; do ctr --namespace k8s.io images import "$image"; done
systemctl stop containerd
umount /var/lib/containerd
`;

/** The disk's file. */
export async function imageStore(system, layers) {
  const sleep = { Entrypoint: ["/bin/busybox", "sleep", "inf"], User: "65535:65535" };
  const images = [
    { name: PAUSE_IMAGE, settings: sleep, layers: [await busyboxImage("amd64")] },
    { name: "bed.test/layers:bed", layers },
  ];
  function prepare({ inputs }) {
    for (const [index, image] of images.entries()) writeImage(join(inputs, `${index}.tar`), image);
  }

  const folder = await cached("containerd", [system, images, script], async (result, scratch) => {
    const store = join(result, "store.ext4");
    run("mkfs.ext4", ["-q", "-O", "^has_journal", store, "8G"]);
    const disk = await checkDisk(scratch, { user: "root", script, prepare, needsCheckout: false }, "amd64");
    const devices = ["-drive", `file=${store},format=raw,if=virtio,cache=unsafe`];
    const status = await boot({ architecture: "amd64", system, disk, scratch, devices, minutes: 20 });
    if (status !== 0) throw new Error(`Unpacking the images in the VM ended with status ${status}.`);
  });
  return join(folder, "store.ext4");
}
