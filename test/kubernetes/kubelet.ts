// Plays the kubelet for the stand-in API: it really runs each pod's command, where no namespace can be made, as under the
// default seccomp profile. The volume at the working folder is a folder of the test's.
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { descendantsOf, PADDOCK, preloadFor, WITHOUT_NAMESPACES } from "../support/world.ts";

export function startKubelet(world, api) {
  const running = new Map();
  const kubelet = {
    /** May give a pod's status, in which case its command is not run. */
    statusOf: (_pod): object | undefined => undefined,
    logs: "",
    folderOf,
    /** The process of `paddock join`, below bwrap and the shell that stands for the image's init. */
    pidOf: (id) => descendantsOf(running.get(`paddock-${id}`).pid)[1],
  };

  function folderOf({ metadata, spec }) {
    const [{ volumeMounts, workingDir }] = spec.containers;
    const { name } = volumeMounts.find(({ mountPath }) => mountPath === workingDir);
    const claim = spec.volumes.find((volume) => volume.name === name).persistentVolumeClaim?.claimName;
    return join(world.root, "volumes", (claim ? api.objects.persistentvolumeclaims.get(claim).metadata : metadata).uid);
  }

  function valueOf({ value, valueFrom }) {
    if (!valueFrom) return value;
    const { name, key } = valueFrom.secretKeyRef;
    return Buffer.from(api.objects.secrets.get(name).data[key], "base64").toString();
  }

  async function run(pod, lastState = {}) {
    const [{ name, image, args, env: variables }] = pod.spec.containers;
    const env = Object.fromEntries(variables.map((variable) => [variable.name, valueOf(variable)]));
    const [program, ...rest] = args.map((word) => word.replace(/\$\((\w+)\)/g, (all, key) => env[key] ?? all));
    const command = program === "paddock" ? [process.execPath, ...preloadFor([]), PADDOCK] : [program];
    const [wrapper, ...words] = [...WITHOUT_NAMESPACES, "sh", "-c", '"$@"; exit', "sh", ...command, ...rest];
    const cwd = folderOf(pod);
    mkdirSync(join(cwd, "lost+found"), { recursive: true });
    const child = world.spawn(wrapper, words, { cwd, env, stdio: ["ignore", "pipe", "pipe"], detached: true });
    running.set(pod.metadata.name, child);
    let message = "";
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (data) => {
        message += data;
        kubelet.logs += data;
      });
    pod.status = { phase: "Running", containerStatuses: [{ name, image, state: { running: {} }, lastState }] };

    const [exitCode] = await once(child, "exit");
    if (running.get(pod.metadata.name) !== child) return;
    running.delete(pod.metadata.name);
    const terminated = { exitCode, reason: "Error", message };
    if (exitCode !== 125) return run(pod, { terminated });
    const state = { waiting: { reason: "CrashLoopBackOff" } };
    pod.status.containerStatuses = [{ name, image, state, lastState: { terminated } }];
  }

  function stop(name) {
    const child = running.get(name);
    running.delete(name);
    if (child) process.kill(-child.pid, "SIGKILL");
  }

  api.on("created pods", (pod) => {
    pod.status = kubelet.statusOf(pod);
    if (!pod.status) void run(pod);
  });
  api.on("deleted pods", ({ metadata }) => stop(metadata.name));
  return Object.assign(kubelet, {
    evict(id) {
      stop(`paddock-${id}`);
      api.objects.pods.get(`paddock-${id}`).status = { phase: "Failed", reason: "Evicted" };
    },
    stopAll: () => [...running.keys()].forEach(stop),
  });
}
