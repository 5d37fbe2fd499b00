// What differs between the VM's architectures, by Debian's name for each.
export const ARCHITECTURES = {
  amd64: {
    qemuPackage: "qemu-system-x86",
    qemu: "qemu-system-x86_64",
    machine: "q35",
    // Copying by `rep movsb`, SMAP and five levels of page tables are all slow to emulate.
    cpu: "max,erms=off,fsrm=off,smap=off,la57=off",
    console: "ttyS0",
    node: () => process.execPath,
  },
  arm64: {
    qemuPackage: "qemu-system-arm",
    qemu: "qemu-system-aarch64",
    machine: "virt",
    // It also runs 32-bit programs, and has no pointer authentication, which is slow to emulate.
    cpu: "cortex-a72",
    console: "ttyAMA0",
    // The guest's clock counts instructions, so time limits hold however slow the emulation is. That takes one thread.
    qemuOptions: ["-icount", "shift=0", "-smp", "1"],
    isForeign: true,
  },
};
