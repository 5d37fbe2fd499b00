// Boots the VM. It is emulated, never run on KVM, and has no network device unless `devices` adds one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ARCHITECTURES } from "./architectures.mjs";
import { installPackages } from "./host.mjs";

const TIMED_OUT = 124;
const VM_FAILED = 125;

const FOR_SPEED = [
  "mitigations=off",
  "init_on_alloc=0",
  // QEMU reuses translated code only at the same address.
  "norandmaps",
  // Docker loads its own AppArmor profile without that service.
  ...["apparmor", "ldconfig", "systemd-journal-catalog-update"].map((name) => `systemd.mask=${name}.service`),
];

/** The command that boots the VM. The check's output comes on its stdout. */
export function qemuCommand({ architecture, system, disk, scratch, devices = [] }) {
  const { qemuPackage, qemu, machine, cpu, console: serial, qemuOptions = [] } = ARCHITECTURES[architecture];
  installPackages([qemuPackage]);
  const options = [
    ["-machine", machine, "-accel", "tcg", "-cpu", cpu, "-smp", "2", "-m", "4G"],
    ["-nodefaults", "-display", "none", "-no-reboot", "-serial", `file:${join(scratch, "console")}`],
    ["-kernel", join(system, "kernel"), "-initrd", join(system, "initrd")],
    ["-append", `root=/dev/vda rw quiet panic=-1 console=${serial} ${FOR_SPEED.join(" ")}`],
    ["-drive", `file=${join(system, "system.ext4")},format=raw,if=virtio,snapshot=on`],
    ["-drive", `file=${disk},format=raw,if=virtio,cache=unsafe`],
    ["-device", "virtio-rng-pci", "-device", "virtio-serial-pci"],
    ["-chardev", "stdio,id=output", "-device", "virtserialport,chardev=output,name=output"],
    ["-chardev", `file,id=status,path=${join(scratch, "status")}`],
    ["-device", "virtserialport,chardev=status,name=status"],
    qemuOptions,
    devices,
  ].flat();
  return [qemu, ...options];
}

/** Boots the VM for one check, streams the check's output, and returns its exit status. */
export async function boot({ minutes, ...vm }) {
  const { scratch } = vm;
  // The limit is kept by `timeout`, so it holds even if this process is killed.
  const limit = ["--foreground", "--kill-after=10", `${minutes}m`];
  const child = spawn("timeout", [...limit, "unshare", "--net", ...qemuCommand(vm)], {
    stdio: ["pipe", "pipe", "inherit"],
    // QEMU keeps the system disk's changes there.
    env: { ...process.env, TMPDIR: scratch },
  });
  child.stdout.pipe(process.stdout);
  const stop = () => child.kill();
  process.on("SIGINT", stop).on("SIGTERM", stop);
  const [code] = await once(child, "close");
  process.off("SIGINT", stop).off("SIGTERM", stop);

  if (child.killed) throw new Error("The run was interrupted.");
  if (code !== 0 && code !== TIMED_OUT) throw new Error(`QEMU failed with status ${code}.`);
  const status = readFileSync(join(scratch, "status"), "utf8").trim();
  if (/^\d+$/.test(status)) return Number(status);
  console.error(code === TIMED_OUT ? `The VM was stopped after ${minutes} minutes.` : "The VM ended with no status.");
  console.error(`Its console ended with:\n${readFileSync(join(scratch, "console"), "utf8").slice(-3000)}`);
  return code === TIMED_OUT ? TIMED_OUT : VM_FAILED;
}
