// The system calls that every Linux sandbox denies. All others are allowed, ptrace included: debuggers need it, and it
// cannot reach past the sandbox's own processes.
import type { SeccompRule } from "../../os/seccomp.ts";

export const AF_UNIX = 1;
const AF_VSOCK = 40;
export const SOCK_STREAM = 1;
const SOCK_SEQPACKET = 5;
const SOCK_TYPE_MASK = 0xf;
const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;
const CLONE_NEWNS = 0x20000;
const UNSHARE_EMPTY_MNTNS = 0x100000;
const OPEN_TREE_NAMESPACE = 0x2;
const FSMOUNT_NAMESPACE = 0x2;

export const ALWAYS: SeccompRule[] = [
  // io_uring opens sockets without a system call that this filter could see. ENOSYS makes programs fall back.
  { call: "io_uring_setup", errno: "ENOSYS" },
  { call: "io_uring_enter", errno: "ENOSYS" },
  { call: "io_uring_register", errno: "ENOSYS" },
  // These type into the person's terminal.
  { call: "ioctl", when: [{ argument: 1, is: TIOCSTI }] },
  { call: "ioctl", when: [{ argument: 1, is: TIOCLINUX }] },
  // No namespace separates the session keyring.
  { call: "add_key" },
  { call: "request_key" },
  { call: "keyctl" },
  // A virtual machine's host is reachable with no network interface.
  { call: "socket", when: [{ argument: 0, is: AF_VSOCK }] },
];

// The kernel lets a process rename or remove a mount point that is none in its own mount namespace. So a namespace that
// lacks the sandbox's mounts would undo every protection inside a writable root.
export const NO_MOUNT_NAMESPACES: SeccompRule[] = [
  { call: "unshare", when: [{ argument: 0, mask: CLONE_NEWNS | UNSHARE_EMPTY_MNTNS, isNot: 0 }] },
  { call: "clone", when: [{ argument: 0, mask: CLONE_NEWNS, isNot: 0 }] },
  // Its flags lie in memory, which a filter cannot read. ENOSYS makes programs use clone.
  { call: "clone3", errno: "ENOSYS" },
  { call: "open_tree", when: [{ argument: 2, mask: OPEN_TREE_NAMESPACE, isNot: 0 }] },
  { call: "open_tree_attr", when: [{ argument: 2, mask: OPEN_TREE_NAMESPACE, isNot: 0 }] },
  { call: "fsmount", when: [{ argument: 1, mask: FSMOUNT_NAMESPACE, isNot: 0 }] },
];

export const SOCKET_TYPE = { argument: 1, mask: SOCK_TYPE_MASK };

// Runtimes need connected pairs. A datagram pair could be aimed at any path.
export const NO_DATAGRAM_PAIRS: SeccompRule = {
  call: "socketpair",
  when: [SOCK_STREAM, SOCK_SEQPACKET].map((isNot) => ({ ...SOCKET_TYPE, isNot })),
};

export function seccompRules(unixSockets: "own" | "none"): SeccompRule[] {
  if (unixSockets === "own") return ALWAYS;
  return [...ALWAYS, { call: "socket", when: [{ argument: 0, is: AF_UNIX }] }, NO_DATAGRAM_PAIRS];
}
