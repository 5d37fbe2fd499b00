// What the checks see of pods, and do to them, as the cluster's administrator. None of it goes through Paddock.
import { HUB, SESSIONS } from "./hub.mjs";
import { get, kubectl, until } from "./kubectl.mjs";

async function onlyPod(namespace, selector) {
  const { items } = await get(namespace, "pods", `--selector=${selector}`);
  if (items.length !== 1) throw new Error(`Expected one pod with ${selector}; got ${items.length}.`);
  return items[0];
}

export const sessionPod = (id) => onlyPod(SESSIONS, `paddock/session=${id}`);
export const hubPod = () => onlyPod(HUB, "app.kubernetes.io/name=paddock");

const target = ({ metadata }) => [`--namespace=${metadata.namespace}`, `pod/${metadata.name}`];
const restarts = (pod) => pod.status.containerStatuses[0].restartCount;

/** Runs a line in the pod's container, outside Paddock's sandbox. */
export const inPod = (pod, line) => kubectl(["exec", ...target(pod), "--", "sh", "-ec", line]);

export const deletePod = (pod) => kubectl(["delete", ...target(pod)]);

/** Kills Paddock with no warning, and waits until the kubelet has started the container again. */
export async function killContainer(pod) {
  // Paddock is the first child of the container's init. This shell dies with the container, so its status means nothing.
  await inPod(pod, 'kill -KILL "$(pgrep --oldest --parent 1)"').catch(() => {});
  await until("the container has restarted", async () => restarts(await get(...target(pod))) > restarts(pod));
}

/** Every pod, Secret and claim in the sessions' namespace, with or without Paddock's labels, as sorted KIND/NAME. */
export async function sessionObjects() {
  const { items } = await get(SESSIONS, "pods,secrets,persistentvolumeclaims");
  return items.map(({ kind, metadata }) => `${kind}/${metadata.name}`).toSorted();
}
