// Builds a small system for a processor that this machine cannot run. Packages are only unpacked, so it has no systemd.
import { copyFileSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { bootstrap, installNode } from "./debian.mjs";
import { foreignNode } from "./foreign-node.mjs";
import { cached, installPackages, output, run } from "./host.mjs";

const PACKAGES = [
  ["base-files", "bash", "dash", "coreutils", "findutils", "grep", "sed", "mawk", "util-linux", "mount", "procps"],
  ["busybox-static", "libc-bin", "libstdc++6", "ncurses-base", "bubblewrap", "curl", "git", "python3"],
  ["gcc", "libc6-dev"],
].flat();
const DRIVERS = ["virtio_pci", "virtio_blk", "virtio_console", "virtio_rng", "crc32c_generic", "ext4"];

// The packages' own scripts would have made these.
const LINKS = { "usr/bin/awk": "mawk", "usr/bin/cc": "gcc" };
const FILES = {
  "etc/passwd": "root:x:0:0::/root:/bin/bash\ntester:x:1000:1000::/home/tester:/bin/bash\n",
  "etc/group": "root:x:0:\ntty:x:5:\ntester:x:1000:\n",
  "etc/hosts": "127.0.0.1 localhost bed\n::1 localhost\n",
  "etc/resolv.conf": "",
};

const FIRST_INIT = `#!/busybox sh
set -e
for module in /modules/*; do /busybox insmod $module; done
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 /dev/vda /system
/busybox mount -t ext4 /dev/vdb /system/bed
exec /busybox switch_root /system /bin/bash /bed/paddock/test/beds/guest/init.sh
`;

function writeInitrd(file, { root, release, folder }) {
  for (const name of ["modules", "dev", "system"]) mkdirSync(join(folder, name), { recursive: true });
  run("depmod", ["--basedir", root, release]);
  const steps = output("modprobe", ["--dirname", root, "--set-version", release, "--show-depends", "-a", ...DRIVERS]);
  const modules = new Set(steps.match(/(?<=^insmod )\S+/gm));
  // The numbers keep each module after those that it needs.
  for (const [index, module] of [...modules].entries()) {
    const target = join(folder, "modules", `${100 + index}-${basename(module, ".xz")}`);
    run("sh", ["-c", 'xzcat "$0" >"$1"', module, target]);
  }
  copyFileSync(join(root, "usr/bin/busybox"), join(folder, "busybox"));
  writeFileSync(join(folder, "init"), FIRST_INIT, { mode: 0o755 });
  run("sh", ["-c", 'find . | cpio --quiet --create --format=newc >"$0"', file], { cwd: folder });
}

/** A folder with `kernel`, `initrd` and `system.ext4`. */
export async function foreignSystem(architecture) {
  const packages = [`linux-image-cloud-${architecture}`, ...PACKAGES];
  const system = { suite: "trixie", variant: "extract", architecture, packages };
  const node = await foreignNode(architecture);
  return cached(`vm-${architecture}`, [system, DRIVERS, LINKS, FILES, FIRST_INIT, node], (result, scratch) => {
    installPackages(["cpio", "kmod", "xz-utils"]);
    const root = join(scratch, "root");
    bootstrap(root, system);
    for (const path of ["bed", "home/tester", "usr/local/bin"]) mkdirSync(join(root, path), { recursive: true });
    run("chown", ["1000:1000", join(root, "home/tester")]);
    installNode(root, node);
    for (const [path, target] of Object.entries(LINKS)) symlinkSync(target, join(root, path));
    for (const [path, text] of Object.entries(FILES)) writeFileSync(join(root, path), text);
    const [release] = readdirSync(join(root, "usr/lib/modules"));
    copyFileSync(join(root, `boot/vmlinuz-${release}`), join(result, "kernel"));
    writeInitrd(join(result, "initrd"), { root, release, folder: join(scratch, "initrd") });
    run("mkfs.ext4", ["-q", "-O", "^has_journal", "-d", root, join(result, "system.ext4"), "8G"]);
  });
}
