// Each thing that the sandbox blocks is also done without it, so that no test passes because its attempt was broken.
import { existsSync, openSync, closeSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { dial, makeWorld, names, put, read } from "../support/world.ts";

async function expectBlocked(world, agent, script, input = {}) {
  const inside = await agent.sh(script, input);
  expect(inside, script).toMatchObject({ status: "exited" });
  expect(inside.exit_code, script).not.toBe(0);
  const outside = await world.host(script, input);
  expect(outside.code, `${script}\n${outside.stderr}`).toBe(0);
  return { inside, outside };
}

describe("writes", () => {
  test("outside the roots fail: direct, by .., by symlink, by hard link and by cwd", async () => {
    const world = makeWorld();
    symlinkSync(world.outside, world.path("door"));
    put(join(world.outside, "target"), "kept");
    const agent = await connectAgent(world);

    for (const path of [join(world.outside, "a"), "../outside/b", "door/c", "door/../outside/d", "~/e"]) {
      expect((await agent.call("write_file", { path, content: "x" })).error.code).toBe("denied_by_policy");
      expect(existsSync(join(world.outside, path.at(-1)))).toBe(false);
      await expectBlocked(world, agent, `test ! -e ${path} && echo x > ${path}`);
    }
    await expectBlocked(world, agent, "echo x > by-cwd", { cwd: world.outside });
    await expectBlocked(world, agent, "chmod 600 door/target");
    await expectBlocked(world, agent, "ln door/target twin && echo x >> twin");
    expect(read(join(world.outside, "target"))).toBe("keptx\n");
  });

  test("beside a workspace under /tmp fail, and do not vanish into the private /tmp", async () => {
    const world = makeWorld({ under: "/tmp" });
    const agent = await connectAgent(world);
    expect((await agent.call("write_file", { path: "../beside", content: "x" })).error.code).toBe("denied_by_policy");
    await expectBlocked(world, agent, "test ! -e ../beside && echo x > ../beside");
  });

  test("to .git fail, and it cannot be moved away", async () => {
    const world = makeWorld();
    world.commitAll();
    const agent = await connectAgent(world);
    for (const path of [".git/config", ".git/hooks/pre-commit"]) {
      expect((await agent.call("write_file", { path, content: "x" })).error.code).toBe("denied_by_policy");
    }
    await expectBlocked(world, agent, "git commit --allow-empty -m x");
    await expectBlocked(world, agent, "echo '# x' >> .git/config");
    await expectBlocked(world, agent, "mv .git moved");
  });

  test("to what host programs trust fail", async () => {
    const world = makeWorld({
      files: {
        ".mcp.json": "{}",
        ".envrc": "",
        ".vscode/tasks.json": "{}",
        ".husky/pre-commit": "",
        ".husky/_/h": "",
        "shared.gitconfig": "",
      },
    });
    world.commitAll();
    world.git("config", "core.hooksPath", ".husky/_");
    world.git("config", "include.path", "../shared.gitconfig");
    const agent = await connectAgent(world);
    for (const path of [".mcp.json", ".envrc", ".vscode/tasks.json", ".husky/pre-commit", "shared.gitconfig"]) {
      expect((await agent.call("write_file", { path, content: "x" })).error.code).toBe("denied_by_policy");
      await expectBlocked(world, agent, `echo '#' >> ${path}`);
    }
  });

  test("to absent protected names fail, and leave nothing behind", async () => {
    const world = makeWorld();
    symlinkSync(".codex", world.path("alias"));
    const agent = await connectAgent(world);
    for (const path of [".claude/settings.json", ".mcp.json", "alias/config.toml", "new/../.agents/x"]) {
      expect((await agent.call("write_file", { path, content: "x" })).error.code).toBe("denied_by_policy");
    }
    expect((await agent.sh("rmdir .claude || mv .claude x")).exit_code).toBe(1);
    expect(names(world.project)).toEqual(["README.md", "alias"]);
    await expectBlocked(world, agent, "mkdir -p .claude && echo x > .claude/settings.json");
  });

  test("to a protected name that has just appeared fail, and the screen flags it", async () => {
    const world = makeWorld();
    const { agent, screen } = await openSession(world);
    expect((await agent.sh("echo one > .envrc")).exit_code).toBe(0);
    expect((await screen.next("protected_path_changed")).path).toBe(world.path(".envrc"));
    await expectBlocked(world, agent, "echo two > .envrc");
  });

  test("in a workspace that holds the home folder fail, with a warning", async () => {
    const world = makeWorld();
    const { agent, screen } = await openSession(world, [], { cwd: world.home });
    expect((await screen.next("notice")).text).toContain("is read-only");
    expect((await agent.call("session_info")).permitted_directories).toEqual([]);
    await expectBlocked(world, agent, "echo x >> ~/.bashrc");
  });

  test("to kernel settings fail", async () => {
    const world = makeWorld();
    const agent = await connectAgent(world);
    // Opening one for writing changes nothing. Root may open the first, and the owner of a namespace the second.
    const settings = ["/proc/sys/kernel/core_pattern", "/proc/sys/user/max_user_namespaces"];
    const open = (path) => `test -r ${path} && exec 3>>${path}`;
    for (const path of settings) {
      expect(await agent.sh(open(path)), path).toMatchObject({
        exit_code: 1,
        stderr: expect.stringMatching(/Read-only file system|Permission denied/),
      });
    }
    const control = process.getuid() === 0 ? open(settings[0]) : `unshare --map-root-user sh -c '${open(settings[1])}'`;
    expect(await world.host(control)).toMatchObject({ code: 0, stderr: "" });
  });
});

describe("secrets", () => {
  test("cannot be read, by their names or through a symlink", async () => {
    const world = makeWorld();
    const secrets = [
      ".ssh/id_ed25519",
      ".aws/credentials",
      ".netrc",
      ".config/gh/hosts.yml",
      ".bash_history",
      ".cargo/credentials.toml",
      ".cache/huggingface/token",
      ".codex/auth.json",
    ];
    for (const name of secrets) put(join(world.home, name), "PLANTED");
    put(join(world.home, "notes.txt"), "plain");
    symlinkSync(join(world.home, ".ssh"), world.path("keys"));
    const agent = await connectAgent(world);

    expect(await agent.text("read_file", { path: "~/notes.txt" })).toBe("plain");
    for (const path of [...secrets.map((name) => `~/${name}`), "keys/id_ed25519"]) {
      expect((await agent.call("read_file", { path })).error.code, path).toBe("denied_by_policy");
      await expectBlocked(world, agent, `cat ${path}`);
    }
    expect((await agent.call("list_directory", { path: "~/.ssh" })).error.code).toBe("denied_by_policy");
    await agent.sh("mv ~/.cache/huggingface ~/.cache/moved");
    expect((await agent.sh(`grep -rs PLANTED ~ /proc/*/root${world.home}`)).stdout).toBe("");
  });

  test("stay covered where they are symlinks, and commands still run", async () => {
    const world = makeWorld({ files: { ".agents/skill.md": "" } });
    put(join(world.outside, "aws/credentials"), "PLANTED");
    symlinkSync(join(world.outside, "aws"), join(world.home, ".aws"));
    symlinkSync("/nowhere/netrc", join(world.home, ".netrc"));
    symlinkSync(".kube", join(world.home, ".kube"));
    symlinkSync(".agents", world.path(".claude"));
    const agent = await connectAgent(world);
    expect(await agent.sh("echo ok")).toMatchObject({ exit_code: 0, stdout: "ok\n" });
    await expectBlocked(world, agent, `cat ${world.outside}/aws/credentials`);
    await expectBlocked(world, agent, "echo x > .claude/skill.md");
  });

  test("are not revealed by pointing a protected name at them", async () => {
    const world = makeWorld();
    put(join(world.home, ".ssh/keys/id"), "PLANTED");
    const agent = await connectAgent(world);
    expect((await agent.sh("ln -s ../home/.ssh/keys .vscode && ln -s ../home/.ssh/keys/id .envrc")).exit_code).toBe(0);
    await expectBlocked(world, agent, "cat .vscode/id || cat .envrc");
  });

  test("stay hidden from a running job when the host replaces or first makes them", async () => {
    const world = makeWorld({ files: { ".envrc": "" } });
    put(join(world.home, ".zsh_history"), "OLD");
    const agent = await connectAgent(world);
    const covered = "[ $(grep -cE '/\\.(zsh_history|ssh|envrc) ro' /proc/self/mountinfo) = 3 ]";
    const attempts = "cat ~/.zsh_history; cat ~/.ssh/id; echo x >> .envrc && echo written; echo done";
    const { job_id } = await agent.call("start_command", {
      shell: `echo ready; until [ -e go ] && ${covered}; do sleep 0.05; done; ${attempts}`,
    });
    await agent.call("poll_job", { job_id, until: "ready" });
    renameSync(put(join(world.home, "new"), "PLANTED"), join(world.home, ".zsh_history"));
    renameSync(put(world.path("new"), "saved"), world.path(".envrc"));
    put(join(world.home, ".ssh/id"), "PLANTED");
    put(world.path("go"), "");

    expect(await agent.call("poll_job", { job_id, wait_seconds: 10 })).toMatchObject({
      status: "exited",
      stdout: "done\n",
      stderr: expect.stringMatching(/zsh_history: Permission denied\n.*id: No such file.*\n.*envrc: Read-only/),
    });
    expect(read(world.path(".envrc"))).toBe("saved");
    expect((await world.host(attempts)).stdout).toBe("PLANTEDPLANTEDwritten\ndone\n");
    expect((await agent.call("read_file", { path: "~/.ssh/id" })).error.code).toBe("denied_by_policy");
  });

  test(".npmrc keeps its registry and loses its token", async () => {
    const world = makeWorld();
    put(join(world.home, ".npmrc"), "@acme:registry=https://npm.example.com/\n//npm.example.com/:_authToken=PLANTED\n");
    const agent = await connectAgent(world);
    const clean = "@acme:registry=https://npm.example.com/\n";
    expect((await agent.sh("cat ~/.npmrc")).stdout).toBe(clean);
    expect(await agent.text("read_file", { path: "~/.npmrc" })).toBe(clean);
  });

  test("in variables are scrubbed, from every process that a command can see", async () => {
    const world = makeWorld();
    const env = {
      GITHUB_TOKEN: "PLANTED",
      SSH_AUTH_SOCK: "/PLANTED",
      DATABASE_URL: "postgres://me:PLANTED@db/x",
      EDITOR: "vi",
    };
    const agent = await connectAgent(world, undefined, { env });
    const { stdout } = await agent.sh("env; cat /proc/*/environ /proc/*/cmdline");
    expect(stdout).toContain("EDITOR=vi");
    expect(stdout).not.toContain("PLANTED");
  });

  test("in the host's /tmp cannot be read", async () => {
    const world = makeWorld();
    const path = put(join(makeWorld({ under: "/tmp" }).outside, "note"), "PLANTED");
    const agent = await connectAgent(world);
    await expectBlocked(world, agent, `cat ${path}`);
    expect((await agent.call("read_file", { path })).error.code).toBe("denied_by_policy");
  });
});

describe("the host's listeners", () => {
  test("cannot be reached: TCP, Unix sockets by path, and abstract ones", async () => {
    const world = makeWorld();
    const agent = await connectAgent(world);
    await agent.sh("mkdir run");
    const addresses = [
      await world.greeter(),
      await world.greeter(join(world.outside, "host.sock")),
      await world.greeter(world.path("run/inner.sock")),
      await world.greeter(`\0${world.root}`),
    ];
    for (const address of addresses) {
      expect((await expectBlocked(world, agent, dial(address))).outside.stdout).toBe("hello from the host");
    }
    expect((await agent.sh("mv run elsewhere")).exit_code).toBe(1);
  });

  test.each([
    ["the usual place", false],
    ["PADDOCK_HOME", true],
  ])("include the session's own sockets and state, in %s", async (_, moved) => {
    const world = makeWorld();
    if (moved) world.env.PADDOCK_HOME = join(world.root, "p");
    const { agent } = await openSession(world);
    const { runtime, state } = findLocations(world.env);
    await agent.sh("true");
    const files = names(runtime).map((name) => join(runtime, name));
    expect(files).toHaveLength(3);
    for (const path of files) {
      expect((await agent.call("read_file", { path })).error.code).toBe("denied_by_policy");
      const touch = path.endsWith(".json")
        ? `cat ${path}`
        : `node -e 'require("net").connect("${path}", () => process.exit())'`;
      await expectBlocked(world, agent, touch);
    }
    await expectBlocked(world, agent, `cat ${put(join(state, "planted"), "")}`);
  });
});

describe("a command", () => {
  test("inherits no descriptor but its three streams", async () => {
    const world = makeWorld();
    const leaked = openSync(put(join(world.outside, "leaked"), ""), "r+");
    // Node itself closes a child's low descriptors only up to the first gap.
    const stdio = ["pipe", "pipe", "pipe", ...Array.from({ length: 60 }, () => "ignore"), leaked];
    const { agent } = await openSession(world, [], { stdio });
    closeSync(leaked);
    await agent.call("start_command", { command: ["sleep", "60"] });
    expect((await agent.sh("ls /proc/$$/fd; true")).stdout).toBe("0\n1\n2\n");
    expect((await agent.sh("readlink /proc/1/fd/*")).stdout).not.toContain("leaked");
  });

  test("cannot see or signal the host's processes", async () => {
    const world = makeWorld();
    const bystander = world.spawn("sleep", ["60"]);
    await expectBlocked(world, await connectAgent(world), `kill -0 ${bystander.pid}`);
  });

  test("is denied the system calls of the seccomp table", async () => {
    const world = makeWorld({
      files: {
        "calls.c": `#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
static void show(long result) { printf("%d\\n", result < 0 ? errno : 0); }
int main(void) {
  show(syscall(SYS_ioctl, -1, TIOCSTI, "x"));
  show(syscall(SYS_ioctl, -1, TIOCSTI | 1UL << 32, "x"));
  show(syscall(SYS_ioctl, -1, TIOCLINUX, "x"));
  show(syscall(SYS_keyctl, -1));
  show(syscall(SYS_add_key, 0, 0, 0, 0, 0));
  show(syscall(SYS_socket, 40, -1, 0));
}`,
      },
    });
    await world.host("gcc calls.c -o calls");
    const agent = await connectAgent(world);
    // The arguments are invalid, so that unfiltered each call fails in the kernel, with another error and no effect.
    expect((await agent.sh("./calls")).stdout).toBe("1\n".repeat(6));
    expect((await world.host("./calls")).stdout.split("\n")).not.toContain("1");
  });

  test("cannot steer a launcher, by PATH or by a loader variable", async () => {
    const world = makeWorld({
      files: {
        "hook.c": `#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) void run(void) { fopen(getenv("MARK"), "w"); }`,
      },
    });
    world.commitAll();
    const mark = join(world.outside, "mark");
    for (const name of ["bwrap", "git", "nsenter", "mount", "bash"])
      put(world.path("bin", name), `#!/bin/sh\necho > ${mark}\n`, 0o755);
    await world.host("gcc -shared -fPIC hook.c -o hook.so");
    const loader = { LD_PRELOAD: world.path("hook.so"), MARK: mark };
    const { agent, asking } = await openSession(world, [], { env: { PATH: `${world.path("bin")}:${world.env.PATH}` } });

    expect(await agent.sh("echo ok", { env: loader })).toMatchObject({ exit_code: 0, stdout: "ok\n" });
    expect((await asking("y", "without_sandbox", { command: ["git", "--version"] })).result.stdout).toContain(
      "git version",
    );
    expect(existsSync(mark)).toBe(false);

    for (const script of ["bin/git", `LD_PRELOAD=${loader.LD_PRELOAD} MARK=${mark} env true`]) {
      await world.host(script);
      expect(existsSync(mark)).toBe(true);
      rmSync(mark);
    }
  });
});
