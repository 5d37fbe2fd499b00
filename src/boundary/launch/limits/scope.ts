// A cgroup that the person's systemd delegates to one sandbox. A shell that only waits holds it, so it goes with Paddock.
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { within } from "../../../base/async.ts";
import { ignoreErrors } from "../../../base/channel.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { tailOf } from "../../../os/pipes.ts";
import type { Variables } from "../../policy/environment.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";
import { type FindLauncher, LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import { runLauncher } from "../run-launcher.ts";

const CGROUP_ROOT = "/sys/fs/cgroup";
const MANAGER = ["org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"];

export interface Scope {
  folder: string;
  holder: number;
  /** Brings a process into a cgroup below the scope. From a login over SSH, only systemd may do that. */
  attach(pid: number, below: string): Promise<void>;
  close(): void;
}

/** Throws with the reason when there is none to be had. */
export async function openScope(find: FindLauncher, inherited: Variables): Promise<Scope> {
  // Desktop clients strip this variable, but the folder has a usual name.
  const runtime = inherited.XDG_RUNTIME_DIR ?? `/run/user/${process.getuid?.()}`;
  if (!existsSync(join(runtime, "systemd/private"))) throw new Error("no systemd runs for this user");
  if (!existsSync(join(CGROUP_ROOT, "cgroup.controllers"))) throw new Error("the system has no cgroup v2");
  const [systemdRun, busctl, shell] = ["systemd-run", "busctl", "sh"].map(find);
  if (!systemdRun || !busctl || !shell) throw new Error("systemd-run or busctl is missing");

  const env = { ...LAUNCHER_ENVIRONMENT, XDG_RUNTIME_DIR: runtime };
  const options = [
    "--user",
    "--scope",
    "--quiet",
    "--collect",
    "--description=Paddock's sandbox",
    "--property=Delegate=yes",
  ];
  sealDescriptors();
  const holder = spawn(systemdRun, [...options, "--", shell, "-c", "echo; read line"], {
    cwd: "/",
    env,
    detached: true,
  });
  const close = (): void => void ignoreErrors(holder.stdin).end();
  const complaint = tailOf(holder.stderr);
  const started = new Promise<boolean>((resolve) => {
    holder.stdout.once("data", () => resolve(true));
    holder.on("error", () => resolve(false)).on("exit", () => resolve(false));
  });
  if (!(await within(LAUNCH_TIMEOUT_MS, started)) || holder.pid === undefined) {
    holder.kill("SIGKILL");
    throw new Error(`systemd-run failed: ${(await complaint).trim() || "it did not answer"}`);
  }

  const folder = join(CGROUP_ROOT, /^0::(.*)$/m.exec(readFileSync(`/proc/${holder.pid}/cgroup`, "utf8"))?.[1] ?? "");
  async function attach(pid: number, below: string): Promise<void> {
    const call = ["AttachProcessesToUnit", "ssau", basename(folder), `/${below}`, "1", String(pid)];
    const { ok, output } = await runLauncher([busctl ?? "", "--user", "call", ...MANAGER, ...call], { env });
    if (!ok) throw new Error(`systemd did not move a process into its cgroup: ${output.trim()}`);
  }
  return { folder, holder: holder.pid, attach, close };
}
