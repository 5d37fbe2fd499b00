// Keeps commands from ending, tracing or starving the init, though they run as the same user in the same sandbox.
import { constants } from "node:os";
import { listProcesses } from "../../os/linux.ts";
import { compileFilter, installFilter, type SeccompRule } from "../../os/seccomp.ts";
import { forbidTracing, ignoreSignals } from "../../os/self.ts";

const F_SETSIG = 10;
// The last two are libc's own.
const UNIGNORABLE = [constants.signals.SIGKILL, constants.signals.SIGSTOP, 32, 33];
const EVERYONE = -1;
const PRIO_USER = 2;
const IOPRIO_WHO_USER = 3;

const naming = (call: SeccompRule["call"], is: number, argument: number = 0): SeccompRule => ({
  call,
  when: [{ argument, is }],
});

/** These name every process of a user, and so the init too. */
const RULES_FOR_USER = [naming("setpriority", PRIO_USER), naming("ioprio_set", IOPRIO_WHO_USER)];

/** The id of any one thread reaches the whole process. */
function rulesForThread(id: number): SeccompRule[] {
  return [
    naming("kill", id),
    naming("tkill", id),
    naming("rt_sigqueueinfo", id),
    naming("prlimit64", id),
    // Later commands would inherit these.
    naming("setpriority", id, 1),
    naming("ioprio_set", id, 1),
    naming("sched_setaffinity", id),
    naming("sched_setscheduler", id),
    naming("sched_setattr", id),
  ];
}

/** The kernel does all this for the first process of a PID namespace. Landlock has no such namespace. */
function rulesForSharedPids(): SeccompRule[] {
  return [
    naming("kill", EVERYONE),
    naming("kill", -process.pid),
    naming("tgkill", process.pid),
    naming("rt_tgsigqueueinfo", process.pid),
    // A filter cannot tell whom a descriptor names. ENOSYS makes programs fall back on kill().
    { call: "pidfd_send_signal", errno: "ENOSYS" },
    ...UNIGNORABLE.map((signal): SeccompRule => ({
      call: "fcntl",
      when: [
        { argument: 1, is: F_SETSIG },
        { argument: 2, is: signal },
      ],
    })),
  ];
}

export function shieldFromCommands(): void {
  // This also keeps SIGUSR1 from opening Node's debugger.
  ignoreSignals();
  if (process.platform !== "linux") return;
  const rules = [...RULES_FOR_USER, ...listProcesses("/proc/self/task").flatMap(rulesForThread)];
  installFilter(compileFilter(process.pid === 1 ? rules : [...rules, ...rulesForSharedPids()]));
  forbidTracing();
}
