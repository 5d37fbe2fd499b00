import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually } from "../support/agent.ts";
import { send } from "../support/serve.ts";
import { put } from "../support/world.ts";
import { inConsole, makeCluster, MINIMAL, onceBack, serveRepository, shippedTemplate, signedIn } from "./support.ts";

const GIT_TOKEN = "made-up-git-token-7731";

test("a session is its maker's alone, and outlives its container, its pod and its hub", async () => {
  const { world, api, kubelet, startHub } = await makeCluster(shippedTemplate());
  world.commitAll();
  world.git("checkout", "-qb", "topic/$(PADDOCK_POD_TOKEN)");
  put(world.path(".agents/paddock/config.yaml"), "credentials: [broken");
  put(world.path("topic"), "on the branch\n");
  world.commitAll();
  world.git("checkout", "-q", "main");
  const login = `Basic ${btoa(`me:${GIT_TOKEN}`)}`;
  const repository = await serveRepository(world, ({ headers }) => headers.authorization !== login && 401);
  const limits = { PADDOCK_MAX_SESSIONS_PER_SIGN_IN: "1" };
  const hub = await startHub(limits);
  const [alice, bob] = [await signedIn(world, hub.url), await signedIn(world, hub.url)];

  const { tools } = await alice.client.listTools();
  const required = (name) => tools.find((tool) => tool.name === name).inputSchema.required;
  expect([required("create_session"), required("end_session")]).toEqual([[], ["session_id"]]);
  const source = { repository: repository.url.replace("//", `//me:${GIT_TOKEN}@`), ref: "topic/$(PADDOCK_POD_TOKEN)" };
  const on = await alice.call("create_session", source);
  expect(on).toEqual({ session_id: expect.any(String) });
  const id = on.session_id;
  const name = `paddock-${id}`;
  expect(await alice.call("session_info", on)).toMatchObject({ id, backend: "landlock" });
  expect((await alice.sh("cat topic; git remote get-url origin", on)).stdout).toBe(
    `on the branch\n${repository.url}\n`,
  );
  const fetches = repository.seen.length;

  const [pod, secret] = [api.objects.pods.get(name), api.objects.secrets.get(name)];
  const claim = api.objects.persistentvolumeclaims.get(`${name}-workspace`);
  expect(pod.spec).toMatchObject({
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    restartPolicy: "Always",
  });
  for (const { metadata } of [pod, claim])
    expect(metadata.ownerReferences).toMatchObject([{ uid: secret.metadata.uid }]);

  // Both secrets are there to be found from outside the sandbox.
  const joinSecret = atob(secret.data.token).split(":")[1];
  const [pid, volume] = [kubelet.pidOf(id), kubelet.folderOf(pod)];
  const search = `env; cat /proc/${pid}/environ /proc/${pid}/cmdline /proc/$(cut -d' ' -f4 /proc/${pid}/stat)/environ; grep -rahs -e made-up -e ${id}: ${volume}`;
  const [outside, inside] = [(await world.host(search)).stdout, (await alice.sh(search, on)).stdout];
  const byFileTool = await alice.text("read_file", { path: `/proc/${pid}/environ`, encoding: "latin1", ...on });
  expect(inside).toContain("PATH=");
  for (const value of [joinSecret, GIT_TOKEN]) {
    expect(outside).toContain(value);
    expect(
      [inside, byFileTool, JSON.stringify([pod, claim, secret.metadata]), kubelet.logs, hub.printed()].join(),
    ).not.toContain(value);
  }

  async function expectUnknownToBob() {
    for (const [tool, input] of [
      ["execute", { shell: "true" }],
      ["create_download", { path: "topic" }],
      ["end_session", {}],
    ]) {
      const unknown = await bob.text(tool, { ...input, session_id: "neverwas" });
      expect(unknown).toContain("unknown_session");
      expect(await bob.text(tool, { ...input, ...on })).toBe(unknown.replace("neverwas", id));
    }
  }
  await expectUnknownToBob();
  const link = (await alice.call("create_download", { path: "topic", ...on })).url;
  expect((await send(link)).text).toBe("on the branch\n");

  const asked = await alice.call("request_access", { reason: "To test.", hosts: ["a.test"], wait_seconds: 0, ...on });
  expect(asked).toMatchObject({ status: "awaiting_approval", hint: expect.stringContaining("console") });

  // A call that is cut short by SIGTERM is not run again.
  await alice.call("write_file", { path: "kept", content: "kept\n", ...on });
  const interrupted = alice.sh("echo ran >> once; sleep 600", on);
  await eventually(() => existsSync(join(volume, "project/once")));
  process.kill(pid, "SIGTERM");
  expect((await interrupted).error.message).toContain("restarted");
  expect(await onceBack(alice, "cat kept once", on)).toMatchObject({
    stdout: "kept\nran\n",
    note: expect.stringContaining("files and history are kept"),
  });

  // The pod is evicted while no hub runs. The next one also finds an orphan, and objects that are not its own.
  hub.child.kill("SIGKILL");
  await once(hub.child, "exit");
  kubelet.evict(id);
  const plant = (planted, labels) => api.objects.secrets.set(planted, { metadata: { name: planted, labels } });
  plant("orphan", { ...secret.metadata.labels, "paddock/session": "orphan" });
  plant("other-hubs", { ...secret.metadata.labels, "paddock/session": "other", "paddock/hub": "other" });
  plant("unrelated", {});
  await startHub(limits, hub.port);
  expect((await onceBack(alice, "cat kept", on)).stdout).toBe("kept\n");
  expect(api.objects.pods.get(name).metadata.uid).not.toBe(pod.metadata.uid);
  expect(repository.seen.length).toBe(fetches);
  const steps = await world.run(["steps"], {
    cwd: join(volume, "project"),
    env: { PADDOCK_HOME: join(volume, "paddock") },
  });
  expect(steps.stdout).toContain("kept");
  expect((await alice.call("create_session")).error).toMatchObject({
    code: "limit_exceeded",
    hint: expect.stringContaining(id),
  });
  await expectUnknownToBob();

  expect(await alice.call("end_session", on)).toEqual({ ...on, status: "ended" });
  expect(api.names()).toEqual(["secrets/other-hubs", "secrets/unrelated"]);
  expect((await alice.sh("true", on)).error).toMatchObject({
    code: "unknown_session",
    hint: expect.stringContaining("create_session"),
  });
  await expectUnknownToBob();

  // The ended session's claim still counts for a moment.
  const refusals = [[403, "exceeded quota: sessions"]];
  api.intercept = ({ verb, kind }) => verb === "create" && kind === "persistentvolumeclaims" && refusals.shift();
  expect([await alice.call("create_session"), refusals]).toEqual([{ session_id: expect.any(String) }, []]);
}, 60_000);

test("with a minimal template: limits, lost files, and an end by the console or with the sign-in", async () => {
  const { world, api, startHub } = await makeCluster(MINIMAL);
  const hub = await startHub({ PADDOCK_MAX_SESSIONS_PER_SIGN_IN: "1", PADDOCK_MAX_SESSIONS: "2" });
  expect(hub.printed()).toContain("loses its files");
  const [alice, bob, carol] = await Promise.all([1, 2, 3].map(() => signedIn(world, hub.url)));

  const [bobs, ...alices] = await Promise.all([bob, alice, alice, alice].map((agent) => agent.call("create_session")));
  const refusals = alices.flatMap(({ error }) => error?.message ?? []);
  expect(refusals).toEqual(Array(2).fill("A sign-in can have 1 session at a time."));
  expect((await carol.call("create_session")).error).toMatchObject({
    code: "limit_exceeded",
    message: "This server can have 2 sessions at a time.",
  });
  const on = alices.find(({ session_id }) => session_id);
  await alice.sh("touch mine", on);
  expect([(await alice.sh("ls", on)).stdout, (await bob.sh("ls", bobs)).stdout]).toEqual(["mine\n", ""]);

  api.remove("pods", `paddock-${on.session_id}`);
  await inConsole(hub.url, { action: "revoke_worker", id: bobs.session_id });
  expect(await onceBack(alice, "ls", on)).toMatchObject({ stdout: "", note: expect.stringContaining("ARE LOST") });
  expect(api.names()).toEqual([`pods/paddock-${on.session_id}`, `secrets/paddock-${on.session_id}`]);
  await alice.revoke();
  await expect.poll(api.names).toEqual([]);
}, 60_000);
