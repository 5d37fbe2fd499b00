// The kernel lets a process rename a mount point that is none in its own mount namespace.
import { expect, test } from "vitest";
import { connectAgent } from "../support/agent.ts";
import { makeWorld, put, WORKSPACE } from "../support/world.ts";

// Each way ends in a mount namespace without the project's mounts, and then renames `.git` by an older descriptor.
const SCRIPT = `
import ctypes, os, platform, struct
libc = ctypes.CDLL(None, use_errno=True)
NEWUSER, NEWNS, SIGCHLD = 0x10000000, 0x20000, 17
PIVOT_ROOT, CLONE = (41, 220) if platform.machine() == "aarch64" else (155, 56)
project = os.open(".", os.O_RDONLY)

def check(result):
    if result < 0: os._exit(1)
    return result
def in_child(pid):
    if check(pid) > 0: os._exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
def drop_mounts():
    check(libc.mount(b"/usr", b"/usr", None, 0x5000, None))
    os.chdir("/usr")
    check(libc.syscall(PIVOT_ROOT, b".", b"."))
    check(libc.umount2(b".", 2))
def clone3(flags):
    in_child(libc.syscall(435, struct.pack("8Q", flags, 0, 0, 0, SIGCHLD, 0, 0, 0), 64))

def unshare(): check(libc.unshare(NEWUSER | NEWNS)); drop_mounts()
def clone(): in_child(libc.syscall(CLONE, NEWUSER | NEWNS | SIGCHLD, 0, 0, 0, 0)); drop_mounts()
def clone_three(): clone3(NEWUSER | NEWNS); drop_mounts()
def unshare_empty(): check(libc.unshare(NEWUSER | 0x100000))
def clone_empty(): clone3(NEWUSER | 1 << 37)
def open_tree(): check(libc.unshare(NEWUSER)); check(libc.setns(check(libc.syscall(428, -100, b"/usr", 0x8002)), NEWNS))
def open_tree_attr():
    check(libc.unshare(NEWUSER)); check(libc.setns(check(libc.syscall(467, -100, b"/usr", 0x8002, None, 0)), NEWNS))

for way in unshare, clone, clone_three, unshare_empty, clone_empty, open_tree, open_tree_attr:
    if os.fork() == 0:
        way()
        for old, new in (".git", "moved"), ("moved", ".git"): os.rename(old, new, src_dir_fd=project, dst_dir_fd=project)
        os._exit(0)
    if os.wait()[1] == 0: print(way.__name__, flush=True)
print("done")
`;

test("no command gets a mount namespace from which a protected path could be renamed", async () => {
  const world = makeWorld();
  world.commitAll();
  const python = `python3 ${put(`${world.outside}/rename.py`, SCRIPT)}`;
  const plain = await world.host(
    `bwrap --dev-bind / / --ro-bind ${world.path(".git")} ${world.path(".git")} ${python}`,
  );
  expect(plain.stdout).toMatch(/^unshare\nclone\nclone_three\n/);

  const agent = await connectAgent(world);
  expect((await agent.sh(python)).stdout).toBe("done\n");
  expect((await world.sandbox([...WORKSPACE, "--", "sh", "-c", python])).stdout).toBe("done\n");
  expect((await agent.sh("unshare --user --net --pid --fork true")).exit_code).toBe(0);
  expect((await world.sandbox(["--", "unshare", "--user", "--mount", "--propagation=unchanged", "true"])).code).toBe(0);
});
