// Builds the VM's system: Debian with systemd, Docker and Node. It holds nothing of the checkout, so it is built once.
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ARCHITECTURES } from "./architectures.mjs";
import { bootstrap, installNode } from "./debian.mjs";
import { cached, run } from "./host.mjs";

const PACKAGES = [
  ["systemd-sysv", "udev", "kmod", "libpam-systemd", "dbus", "dbus-user-session", "login"],
  ["docker.io", "docker-cli", "docker-buildx", "docker-compose", "apparmor", "iproute2"],
  ["bubblewrap", "ca-certificates", "curl", "git", "openssh-client", "openssl", "procps", "python3"],
].flat();

const FILES = {
  "etc/hostname": "bed\n",
  "etc/hosts": "127.0.0.1 localhost bed\n::1 localhost\n",
  "etc/resolv.conf": "",
  "etc/fstab": "/dev/vdb /bed ext4 defaults,x-systemd.device-timeout=0 0 0\n",
  "etc/systemd/system/check.service": `[Unit]
RequiresMountsFor=/bed
After=systemd-logind.service systemd-user-sessions.service
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
ExecStart=/bin/bash /bed/paddock/test/beds/guest/run-check.sh
TasksMax=infinity
TimeoutStopSec=1
[Install]
WantedBy=multi-user.target
`,
};

// Docker's socket still starts the engine, for the checks that use it.
const SET_UP = `useradd --uid 1000 --create-home --shell /bin/bash tester
systemctl --quiet enable check.service
systemctl --quiet disable docker.service containerd.service
systemctl --quiet mask getty.target apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service`;

/** A folder with `kernel`, `initrd` and `system.ext4`. */
export function systemDisk(architecture) {
  const system = { suite: "trixie", architecture, packages: [`linux-image-cloud-${architecture}`, ...PACKAGES] };
  return cached(`vm-${architecture}`, [system, FILES, SET_UP, process.version], async (result, scratch) => {
    const root = join(scratch, "root");
    bootstrap(root, system);
    installNode(root, await ARCHITECTURES[architecture].node());
    mkdirSync(join(root, "bed"));
    for (const [path, text] of Object.entries(FILES)) writeFileSync(join(root, path), text);
    run("chroot", [root, "sh", "-ec", SET_UP]);
    copyFileSync(join(root, "vmlinuz"), join(result, "kernel"));
    copyFileSync(join(root, "initrd.img"), join(result, "initrd"));
    run("mkfs.ext4", ["-q", "-O", "^has_journal", "-d", root, join(result, "system.ext4"), "24G"]);
  });
}
