// A session's commands share one sandbox. They reach each other as they do outside, and nothing of Paddock's.
import { once } from "node:events";
import { readlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { eventually, openSession } from "../support/agent.ts";
import { backendsHere, startOptionsOf } from "../support/backends.ts";
import { WITH_OWN_PIDS } from "../support/namespaces.ts";
import { descendantsOf, isAlive, makeWorld, markedSleep, processesWith, read, treeOf } from "../support/world.ts";

// The lock that PostgreSQL takes on its data folder: a pid file counts for as long as its process does.
const SERVER = `if [ -e server.pid ] && kill -0 "$(cat server.pid)"; then echo "already running"; exit 1; fi
sleep 600 >/dev/null 2>&1 &
echo $! >server.pid`;

// Names each way in which it got at the process, or at the thread, that it is given.
const REACH = `#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
static int id;
static void tell(const char *way, long result) { if (result >= 0) puts(way); }
static int open_own(const char *name, int flags) {
  char path[64];
  sprintf(path, "/proc/%d/%s", id, name);
  return open(path, flags);
}
int main(int count, char **arguments) {
  id = atoi(arguments[1]);
  struct rlimit few = {8, 8};
  struct sched_param none = {0};
  cpu_set_t processors;
  sched_getaffinity(0, sizeof processors, &processors);
  tell("mem", open_own("mem", O_RDONLY));
  tell("environ", open_own("environ", O_RDONLY));
  tell("fd", open_own("fd/0", O_PATH));
  tell("getfd", syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, id, 0), 0, 0));
  tell("limit", prlimit(id, RLIMIT_NOFILE, &few, 0));
  tell("nice", setpriority(PRIO_PROCESS, id, 19));
  tell("ionice", syscall(SYS_ioprio_set, 1, id, 3 << 13));
  tell("affinity", sched_setaffinity(id, sizeof processors, &processors));
  tell("scheduler", sched_setscheduler(id, SCHED_IDLE, &none));
  tell("trace", ptrace(PTRACE_SEIZE, id, 0, 0));
}`;

// Sends every signal, in every way, to a process and one of its threads.
const SIGNALS = `#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **arguments) {
  int process = atoi(arguments[1]), thread = atoi(arguments[2]);
  for (int number = 1; number <= 64; number++) {
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    kill(thread, number);
    syscall(SYS_tkill, thread, number);
    syscall(SYS_tgkill, process, thread, number);
    syscall(SYS_rt_sigqueueinfo, thread, number, &info);
    syscall(SYS_rt_tgsigqueueinfo, process, thread, number, &info);
    int handle = syscall(SYS_pidfd_open, process, 0), ends[2];
    syscall(SYS_pidfd_send_signal, handle, number, 0, 0);
    close(handle);
    pipe(ends);
    fcntl(ends[0], F_SETOWN, thread);
    fcntl(ends[0], F_SETSIG, number);
    fcntl(ends[0], F_SETFL, O_ASYNC);
    write(ends[1], "x", 1);
    close(ends[0]);
    close(ends[1]);
  }
}`;

// Under Yama, a process must agree to a debugger that is not its parent.
const TRACEABLE = `#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>
int answer = 42;
int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  printf("pid %d\\n", getpid());
  fflush(stdout);
  for (;;) pause();
}`;

const SOURCES = { "reach.c": REACH, "signals.c": SIGNALS, "traceable.c": TRACEABLE, "server.sh": SERVER };
const commandLineOf = (pid) => read(`/proc/${pid}/cmdline`);
const onLinux = backendsHere().filter(({ name }) => ["bubblewrap", "landlock"].includes(name));

describe.each(onLinux)("$name", (backend) => {
  const hasNamespaces = backend.name === "bubblewrap";

  async function open(world, under = backend.under) {
    const session = await openSession(world, startOptionsOf(backend).flags, { under });
    const { agent } = session;
    expect((await agent.call("session_info")).backend).toBe(backend.name);
    /** Starts a job, and waits for a word in its output. */
    async function start(shell, until, input = {}) {
      const { job_id, stdout } = await agent.call("start_command", { shell, ...input });
      const polled = await agent.call("poll_job", { job_id, until, stdout_offset: 0 });
      expect(stdout + polled.stdout).toContain(until);
      return { job_id, stdout: polled.stdout };
    }
    async function startTraceable() {
      const { job_id, stdout } = await start("exec ./traceable", "\n");
      return { job_id, pid: Number(/pid (\d+)/.exec(stdout)[1]) };
    }
    const liveJobs = async () => (await agent.call("session_info")).jobs.map(({ job_id }) => job_id);
    const ending = (job_id) => agent.call("poll_job", { job_id, wait_seconds: 10 });
    return { ...session, start, startTraceable, liveJobs, ending };
  }

  async function withPrograms(...programs) {
    const world = makeWorld({ files: SOURCES });
    for (const name of programs) expect((await world.host(`gcc -g -w ${name}.c -o ${name}`)).code).toBe(0);
    return world;
  }

  test("a command finds, debugs and signals the processes of an earlier one", async () => {
    const { agent, startTraceable, ending, liveJobs } = await open(await withPrograms("traceable"));
    const { job_id, pid } = await startTraceable();
    expect((await agent.sh("pgrep -x traceable")).stdout.split("\n")).toContain(String(pid));
    expect((await agent.sh(`gdb -nx -batch -p ${pid} -ex 'print answer'`)).stdout).toContain("$1 = 42");
    expect((await agent.sh(`kill ${pid}`)).exit_code).toBe(0);
    expect(await ending(job_id)).toMatchObject({ status: "exited", exit_code: 143 });

    expect(await agent.sh("sh server.sh")).toMatchObject({ exit_code: 0, background: true });
    expect(await agent.sh("sh server.sh")).toMatchObject({ exit_code: 1, stdout: "already running\n" });
    expect((await agent.sh("kill -9 $(cat server.pid)")).exit_code).toBe(0);
    await expect.poll(liveJobs).toEqual([]);
    expect((await agent.sh("sh server.sh")).exit_code).toBe(0);
  });

  test("no command can end, stop, trace or slow the init, or spoil later commands", async () => {
    const world = await withPrograms("traceable", "reach", "signals");
    const { agent, screen, start, startTraceable, ending } = await open(world, backend.under && WITH_OWN_PIDS);
    // Nothing below may run where it could reach this machine's processes.
    const { stdout: namespace } = await agent.sh("readlink /proc/self/ns/pid");
    expect(namespace).toMatch(/^pid:/);
    expect(namespace.trim()).not.toBe(readlinkSync("/proc/self/ns/pid"));

    // With a job running, the sandbox is not replaced between commands.
    const bystander = await start("echo up; exec sleep 600", "up");
    expect(await agent.text("read_file", { path: "server.sh" })).toBe(SERVER);
    const own = descendantsOf(screen.child.pid).filter((pid) =>
      /paddock|worker|keeper|supervisor/.test(commandLineOf(pid)),
    );
    expect(own.map(commandLineOf).join()).toMatch(/file-worker/);
    expect(own.map(commandLineOf).join()).toMatch(/paddock-init/);
    const inherited = "echo $PPID; nice; ionice; ulimit -n; chrt -p $$ | cut -d: -f2; ls /dev/null /dev/fd/ /dev/stdin";
    const before = await agent.sh(inherited);
    expect(before).toMatchObject({ exit_code: 0, stderr: "" });
    const eachThread = (command) => `for thread in $(ls /proc/$PPID/task); do ${command} $thread; done`;

    const victim = await startTraceable();
    const ways = "mem environ fd getfd limit nice ionice affinity scheduler trace".split(" ");
    // Landlock lets no process set another's limits.
    expect((await agent.sh(`./reach ${victim.pid}`)).stdout.trim().split("\n")).toEqual(
      ways.filter((way) => hasNamespaces || way !== "limit"),
    );
    await agent.sh(`./signals ${victim.pid} ${victim.pid}`);
    expect((await ending(victim.job_id)).exit_code).toBe(129);

    expect.soft((await agent.sh(`${eachThread("./reach")}; echo tried`)).stdout).toBe("tried\n");
    expect((await agent.sh("gdb -nx -batch -p $PPID -ex 'info registers'")).stderr).toContain("not permitted");
    // On Landlock, Paddock's other processes can be listed too. None can be looked into.
    const lookInto = `for pid in $(ls /proc | grep '^[0-9]'); do
      (: </proc/$pid/environ || : </proc/$pid/mem || readlink /proc/$pid/fd/0) >/dev/null 2>&1 && cat /proc/$pid/comm
    done`;
    const opened = (await agent.sh(lookInto)).stdout.trim().split("\n");
    expect(opened.filter((name) => !name.endsWith("sh"))).toEqual(["sleep"]);
    for (const script of [
      eachThread("./signals $PPID"),
      "kill -9 1; kill -9 $PPID; kill -STOP $PPID",
      "pkill -9 node; pkill -9 paddock; pkill -9 bwrap; pkill -9 -f 'wor[k]er|kee[p]er|super[v]isor'",
      "renice -n 19 -g $PPID; renice -n 19 -u $(id -u); ionice -c 3 -P $PPID; ionice -c 3 -u $(id -u)",
      // Without a /dev of its own, this would be aimed at the machine's.
      ...(hasNamespaces ? ["rm -f /dev/null /dev/fd /dev/stdin /dev/ptmx; mv /dev/pts /dev/shm /dev/moved"] : []),
    ]) {
      expect((await agent.sh(`${script}; echo tried`)).stdout, script).toMatch(/tried\n$/);
      expect.soft(await agent.sh(inherited), script).toMatchObject({ exit_code: 0, stdout: before.stdout });
    }
    expect((await agent.call("poll_job", { job_id: bystander.job_id, wait_seconds: 0 })).status).toBe("running");

    await agent.sh("kill -9 -$PPID; kill -9 -1");
    if (hasNamespaces) {
      expect((await ending(bystander.job_id)).exit_code).toBe(137);
      const { stdout } = await agent.sh("exec ps -e -o comm=");
      expect(stdout).toBe("paddock-init\nps\n");
    }
    expect((await agent.sh(inherited)).stdout).toBe(before.stdout);
    expect(own.filter((pid) => !isAlive(pid))).toEqual([]);
    await start("echo on a terminal >/dev/tty", "on a terminal", { tty: true });
  });

  test("stop_job ends all of one job and nothing of another, and strays are a job of their own", async () => {
    const { agent, start, liveJobs } = await open(makeWorld());
    const [daemon, other, stray] = [markedSleep(), markedSleep(), markedSleep()];
    const daemonize = ({ script }) => `(setsid sh -c 'env -i ${script} &' >/dev/null 2>&1 &)`;
    const first = await start(`(trap '' TERM; ${daemonize(daemon)}); echo up; sleep 600`, "up");
    const second = await start(`${daemonize(other)}; echo up`, "up");
    await expect.poll(() => [daemon.running(), other.running()]).toEqual([1, 1]);

    await agent.call("stop_job", { job_id: first.job_id });
    expect([daemon.running(), other.running()]).toEqual([0, 1]);
    expect(await liveJobs()).toEqual([second.job_id]);

    const third = await agent.sh(`prlimit --locks=1000: setsid ${stray.script} >/dev/null 2>&1 & sleep 0.2`);
    const isStrays = (id) => ![second.job_id, third.job_id].includes(id);
    const job_id = await eventually(async () => (await liveJobs()).find(isStrays));
    expect(stray.running()).toBe(1);
    await agent.call("stop_job", { job_id });
    expect([stray.running(), other.running()]).toEqual([0, 1]);
  });

  test("when the init is killed from outside, its jobs end and the next command works", async () => {
    const { agent, screen, start, ending } = await open(makeWorld());
    const sleep = markedSleep();
    const { job_id } = await start(`(setsid ${sleep.script} &); echo up; sleep 600`, "up");
    await expect.poll(sleep.running).toBe(1);
    const inits = descendantsOf(screen.child.pid).filter((pid) => commandLineOf(pid).startsWith("paddock-init"));
    expect(inits).toHaveLength(1);
    process.kill(inits[0], "SIGKILL");
    expect(await ending(job_id)).toMatchObject({ status: "exited", exit_code: 137 });
    expect(sleep.running()).toBe(0);
    expect(await agent.sh("echo again")).toMatchObject({ exit_code: 0, stdout: "again\n" });
  });

  test.each(["SIGTERM", "SIGKILL"])("%s to the session leaves no process", async (signal) => {
    const world = makeWorld();
    const before = treeOf(world.project);
    const { screen, start } = await open(world);
    const sleep = markedSleep();
    const shed = `prlimit --locks=1000: setsid ${sleep.script}`;
    await start(`trap '' HUP; (setsid ${sleep.script} &); (${shed} &); echo up; ${sleep.script}`, "up");
    await start(`echo up; ${sleep.script}`, "up", { tty: true });
    await expect.poll(sleep.running).toBe(4);
    const all = [screen.child.pid, ...descendantsOf(screen.child.pid)];
    const session = all.find((pid) => commandLineOf(pid).startsWith(`${process.execPath}\0`));
    process.kill(session, signal);
    await once(screen.child, "exit");
    await expect.poll(() => all.filter(isAlive)).toEqual([]);
    if (signal === "SIGTERM") expect(treeOf(world.project)).toEqual(before);
  });

  test("a command starts with clean signals, descriptors and variables, and on a terminal that has a name", async () => {
    const world = makeWorld({ files: { "deep/file": "" } });
    const { agent, start } = await open(world);
    const run = async (command, input = {}) => (await agent.call("execute", { command, ...input })).stdout;
    await start("echo up; sleep 600", "up", { stdin: "held open" });

    for (const tty of [false, true]) {
      const signals = await start("exec grep -E '^Sig(Blk|Ign)' /proc/self/status", "SigIgn", { tty });
      expect(signals.stdout).toMatch(/^SigBlk:\s+0{16}\nSigIgn:\s+0{16}\n$/);
      expect((await start("ls -1 /proc/$$/fd; echo end", "end", { tty })).stdout).toBe("0\n1\n2\nend\n");
    }
    const env = { "a.b-c": "1", "BASH_FUNC_f%%": "() { :\n}", "é ü": "=", EMPTY: "" };
    const variables = (await run(["env", "-0"], { env, cwd: "deep" })).split("\0");
    const given = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    expect(variables).toEqual(expect.arrayContaining([...given, `PWD=${world.path("deep")}`]));
    const later = (await run(["env", "-0"])).split("\0");
    expect(later).toContain(`PWD=${world.project}`);
    expect(later.filter((variable) => given.includes(variable))).toEqual([]);

    const reopening = "echo out >/dev/stdout; echo err >/dev/stderr";
    expect(await agent.sh(reopening)).toMatchObject({ exit_code: 0, stdout: "out\n", stderr: "err\n" });
    for (let round = 0; round < 2; round++) {
      const { stdout } = await start(`tty; ${reopening}; echo named >$(tty); echo end`, "end", { tty: true });
      expect(stdout).toMatch(/^\/dev\/pts\/\d+\nout\nerr\nnamed\nend\n$/);
    }
  });
});

test("the browser has a sandbox of its own", async () => {
  const world = makeWorld({ files: { "index.html": "<title>Shop</title>" } });
  const { agent, screen } = await openSession(world, ["-c", "browser.enabled=true"]);
  expect(await agent.text("browser_open", { url: `file://${world.path("index.html")}` })).toContain("title: Shop");
  const renderers = processesWith("--type=renderer");
  expect(descendantsOf(screen.child.pid).filter((pid) => renderers.includes(pid))).not.toEqual([]);
  expect((await agent.sh("exec ps -e -o comm=")).stdout).toBe("paddock-init\nps\n");
}, 90_000);
