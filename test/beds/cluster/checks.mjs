// The shipped base on a real cluster, with the hub and its sessions in pods. The checks build on each other.
import assert from "node:assert/strict";
import { test } from "node:test";
import { signIn, untilReady } from "../clients.mjs";
import { inConsole } from "./console.mjs";
import { whileSuspended } from "./daemon.mjs";
import { applyBase, createHubSecret, HUB, SESSIONS, startIngress, untilRolledOut } from "./hub.mjs";
import { get, kubectl, until } from "./kubectl.mjs";
import { deletePod, hubPod, inPod, killContainer, sessionObjects, sessionPod } from "./pods.mjs";
import { serveRepository } from "./repository.mjs";

const ANSWER_SECONDS = 50;

let site, agent, first, second;

/** Runs one check. A failure ends the run, since each later check would only wait out its time. */
async function check(name, run) {
  if (process.exitCode) return;
  await test(name, async (context) => {
    try {
      await run(context);
    } catch (error) {
      process.exitCode = 1;
      console.error(await kubectl(["get", "pods,events", "--all-namespaces"]));
      console.error(await kubectl(["logs", HUB, "deployment/paddock", "--tail=30"]).catch(String));
      throw error;
    }
  });
}

/** Calls create_session. The seconds are by the node's clock, which runs slow while the node is busy. */
async function timedCreate(context, input) {
  const hubClock = async () => Date.parse((await site.get("/healthz")).headers.get("date")) / 1000;
  const start = await hubClock();
  const result = await agent.call("create_session", input);
  const seconds = (await hubClock()) - start;
  context.diagnostic(`After ${seconds} s: ${result.session_id ?? result.error?.message}`);
  assert.ok(seconds < ANSWER_SECONDS, `The answer came after ${seconds} s.`);
  return result;
}

async function create(context, input) {
  const result = await timedCreate(context, input);
  assert.ok(result.session_id, JSON.stringify(result));
  return result.session_id;
}

async function succeeds(id, script) {
  const result = await agent.sh(script, id);
  assert.equal(result.exit_code, 0, JSON.stringify(result));
  return result.stdout?.trim();
}

/** Returns the session's first answer. */
function untilBack(id) {
  return until(`the session ${id} answers`, async () => {
    const result = await agent.call("session_info", { session_id: id });
    assert.equal(result.error, undefined);
    return result;
  });
}

/** Takes back the session's oldest step from the console, and returns that step's files. */
function undoOldestStep(id) {
  return inConsole(site, id, async ({ call, allow }) => {
    const { number, files } = (await call({ type: "get_steps" })).steps.at(-1);
    await Promise.all([call({ type: "undo_part", only: number }), allow()]);
    return files;
  });
}

async function untilOnly(expected) {
  await until("the rest is removed", async () => {
    assert.deepEqual(await sessionObjects(), expected);
    return true;
  });
}

async function createIsRefused(context, code, message) {
  const before = await sessionObjects();
  const result = await timedCreate(context);
  assert.equal(result.error?.code, code, JSON.stringify(result));
  assert.match(result.error.message, message);
  await untilOnly(before);
}

await check("the base applies, and both of its namespaces hold pods to the restricted standard", async () => {
  await applyBase();
  for (const namespace of [HUB, SESSIONS]) {
    await until("the namespace has its account", () => get(namespace, "serviceaccount/default"));
    const plainPod = kubectl(["run", namespace, "plain", "--image=plain", "--dry-run=server"]);
    await assert.rejects(plainPod, /violates PodSecurity "restricted/);
  }
});

await check("the hub's account can make Secrets for sessions, and nowhere else", async () => {
  const asHub = `--token=${await kubectl(["create", "token", HUB, "paddock"])}`;
  const createSecret = (namespace) =>
    kubectl([asHub, namespace, "create", "secret", "generic", "probe", "--dry-run=server"]);
  assert.match(await createSecret(SESSIONS), /created/);
  for (const namespace of [HUB, "--namespace=default"]) {
    await assert.rejects(createSecret(namespace), /forbidden/);
    await assert.rejects(kubectl([asHub, namespace, "get", "pods"]), /forbidden/);
    await assert.rejects(kubectl([asHub, namespace, "get", "secrets"]), /forbidden/);
  }
});

await check("the hub's Deployment comes up, and the official client signs in", async () => {
  await createHubSecret();
  await untilRolledOut();
  site = await startIngress();
  await untilReady(site);
  agent = await signIn(site);
});

await check("the client makes two sessions, one with a clone, and works in both", async (context) => {
  const { url, commit } = serveRepository();
  first = await create(context);
  assert.equal(await succeeds(first, "echo one > first.txt && ls"), "first.txt");
  second = await create(context, { repository: url, ref: "feature" });
  await untilBack(second);
  assert.equal(await succeeds(second, "git rev-parse HEAD"), commit);
  await agent.call("write_file", { session_id: second, path: "feature.txt", content: "two\n" });
  assert.equal(await succeeds(second, "cat *.txt"), "two");
});

await check("another sign-in can neither use nor end a session", async () => {
  const other = await signIn(site);
  assert.equal((await other.sh("touch other.txt", first)).error?.code, "unknown_session");
  assert.equal((await other.call("end_session", { session_id: first })).error?.code, "unknown_session");
  assert.equal(await succeeds(first, "ls"), "first.txt");
});

await check("the hub's pod has a cluster token, and a session's has none", async () => {
  const look = "if [ -e /var/run/secrets/kubernetes.io ]; then echo present; else echo absent; fi";
  assert.equal(await inPod(await hubPod(), look), "present");
  assert.equal(await inPod(await sessionPod(first), look), "absent");
});

await check("a command cannot read the pod's secret for the hub", async () => {
  const secret = atob((await get(SESSIONS, `secret/paddock-${first}`)).data.token);
  assert.ok((await inPod(await sessionPod(first), "cat /proc/1/environ")).includes(secret));
  const seen = await succeeds(first, String.raw`(cat /proc/[0-9]*/environ || true) | tr '\0' '\n' | sort -u`);
  assert.match(seen, /^PATH=/m);
  assert.ok(!seen.includes(secret));
});

await check("the sandbox blocks a write outside the workspace, until the person allows it in the console", async () => {
  const shell = "echo approved > ~/outside";
  const read = async () => inPod(await sessionPod(first), "cat ~/outside || echo absent");
  assert.match((await agent.sh(shell, first)).stderr ?? "", /Permission denied/);
  assert.equal(await read(), "absent");
  await inConsole(site, first, async ({ allow, sandbox }) => {
    assert.equal(sandbox.backend, "landlock");
    const input = { session_id: first, shell, reason: "A check", wait_seconds: 50 };
    const [result, request] = await Promise.all([agent.call("without_sandbox", input), allow()]);
    assert.ok(JSON.stringify(request).includes(shell), JSON.stringify(request));
    assert.equal(result.exit_code, 0, JSON.stringify(result));
  });
  assert.equal(await read(), "approved");
});

await check("a session whose container is killed keeps its id and files, and can undo an earlier step", async () => {
  await killContainer(await sessionPod(first));
  assert.match((await untilBack(first)).note ?? "", /has restarted/);
  assert.equal(await succeeds(first, "cp first.txt kept.txt && cat kept.txt"), "one");
  assert.equal(await undoOldestStep(first), "first.txt");
  assert.equal(await succeeds(first, "ls"), "kept.txt");
});

await check("a session whose pod is deleted keeps its id and files, and can undo an earlier step", async () => {
  const old = await sessionPod(second);
  await deletePod(old);
  assert.match((await untilBack(second)).note ?? "", /has restarted/);
  assert.notEqual((await sessionPod(second)).metadata.uid, old.metadata.uid);
  assert.equal(await succeeds(second, "cp feature.txt kept.txt && cat kept.txt"), "two");
  assert.equal(await undoOldestStep(second), "feature.txt");
  assert.equal(await succeeds(second, "cat feature.txt"), "from the branch");
});

await check("after the hub is killed the client goes on in both sessions, and a job has kept running", async () => {
  const shell = "read -r word && echo got $word";
  const { job_id } = await agent.call("start_command", { session_id: first, shell });
  await killContainer(await hubPod());
  for (const id of [first, second]) await untilBack(id);
  const result = await agent.call("send_input", { session_id: first, job_id, text: "through\n", wait_seconds: 30 });
  assert.match(JSON.stringify(result), /got through/);
  assert.equal(await succeeds(second, "cat kept.txt"), "two");
});

await check("a session that loses its claim starts anew from the clone, and says so", async () => {
  // Kubernetes keeps a claim until its pod has gone.
  await kubectl(["delete", SESSIONS, `persistentvolumeclaim/paddock-${second}-workspace`, "--wait=false"]);
  await deletePod(await sessionPod(second));
  assert.match((await untilBack(second)).note ?? "", /FILES AND HISTORY ARE LOST/);
  assert.equal(await succeeds(second, "ls"), "feature.txt");
});

await check("end_session leaves no pod, Secret or claim, and spares the other session", async () => {
  const before = await sessionObjects();
  const own = before.filter((name) => name.includes(second));
  const kinds = own.map((name) => name.split("/")[0]);
  assert.deepEqual(kinds, ["PersistentVolumeClaim", "Pod", "Secret"]);
  assert.equal((await agent.call("end_session", { session_id: second })).status, "ended");
  await untilOnly(before.filter((name) => !own.includes(name)));
  assert.equal((await agent.sh("true", second)).error?.code, "unknown_session");
  assert.equal(await succeeds(first, "cat kept.txt"), "one");
});

await check("an API server that hangs gives a named error in time, and a session works meanwhile", async (context) => {
  const before = await sessionObjects();
  await whileSuspended(process.env.PADDOCK_CLUSTER, "kube-apiserver", async () => {
    const { error } = await timedCreate(context);
    assert.equal(error?.code, "io_error");
    assert.match(error.message, /Kubernetes API server/);
    assert.equal(await succeeds(first, "cat kept.txt"), "one");
  });
  await untilOnly(before);
});

await check("a full quota gives a named error in time, and leaves nothing", async (context) => {
  await kubectl(["create", "quota", SESSIONS, "one-pod", "--hard=pods=1"]);
  await until("the quota counts", async () => (await get(SESSIONS, "quota/one-pod")).status.used.pods === "1");
  await createIsRefused(context, "limit_exceeded", /quota is full.*one-pod/);
  await kubectl(["delete", SESSIONS, "quota/one-pod"]);
});

await check("a pod that cannot be scheduled gives a named error in time, and leaves nothing", async (context) => {
  await kubectl(["cordon", "bed"]);
  await createIsRefused(context, "sandbox_setup_failed", /cannot be scheduled.*were unschedulable/);
  await kubectl(["uncordon", "bed"]);
});

await check("a changed template replaces the hub's pod, and the new hub finds the session", async () => {
  const old = await hubPod();
  await applyBase("bed.test/missing:none");
  await untilRolledOut();
  assert.notEqual((await hubPod()).metadata.uid, old.metadata.uid);
  await untilBack(first);
  assert.equal(await succeeds(first, "cat kept.txt"), "one");
});

await check("an image that cannot be pulled gives a named error in time, and leaves nothing", async (context) => {
  await createIsRefused(context, "sandbox_setup_failed", /bed\.test\/missing:none cannot be pulled/);
});

await check("deleting the last session's Secret ends it, and leaves the namespace empty", async () => {
  await kubectl(["delete", SESSIONS, `secret/paddock-${first}`]);
  await untilOnly([]);
  const error = await until("the session has ended", async () => {
    const result = await agent.call("session_info", { session_id: first });
    return result.error?.code === "unknown_session" && result.error;
  });
  assert.match(error.message, /its Secret was deleted/);
  assert.deepEqual(await sessionObjects(), []);
});
