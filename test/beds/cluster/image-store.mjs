// A disk for containerd with the large layers unpacked. That takes minutes under emulation, so a containerd on this
// machine fills it, once.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { busyboxImage } from "../compose/stand-in-images.mjs";
import { unpackPackage } from "../debian.mjs";
import { cached, run } from "../host.mjs";
import { writeImage } from "./oci.mjs";

export const PAUSE_IMAGE = "bed.test/pause:bed";

const CONFIG = `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
`;

// With a /run of its own, it cannot meet a containerd that this machine already has.
const SCRIPT = `
mount -t tmpfs run /run
debian/usr/bin/containerd --config config.toml --root "$PWD/store" --log-level error &
until [ -S /run/containerd/containerd.sock ]; do kill -0 $!; sleep 0.2; done
for image in images/*.tar; do debian/usr/bin/ctr --namespace k8s.io images import "$image"; done
kill $!
wait
`;

/** The disk's file. */
export async function imageStore(layers) {
  const sleep = { Entrypoint: ["/bin/busybox", "sleep", "inf"], User: "65535:65535" };
  const images = [
    { name: PAUSE_IMAGE, settings: sleep, layers: [await busyboxImage("amd64")] },
    { name: "bed.test/layers:bed", layers },
  ];
  const folder = await cached("containerd", [images, CONFIG, SCRIPT], (result, scratch) => {
    unpackPackage("containerd", join(scratch, "debian"), scratch);
    writeFileSync(join(scratch, "config.toml"), CONFIG);
    mkdirSync(join(scratch, "images"));
    for (const [index, image] of images.entries()) writeImage(join(scratch, `images/${index}.tar`), image);
    run("unshare", ["--net", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", SCRIPT], { cwd: scratch });
    run("mkfs.ext4", ["-q", "-O", "^has_journal", "-d", join(scratch, "store"), join(result, "store.ext4"), "8G"]);
  });
  return join(folder, "store.ext4");
}
