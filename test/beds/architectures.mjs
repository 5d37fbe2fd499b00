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
};
