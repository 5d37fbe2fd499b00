import { once } from "node:events";
import { expect, test } from "vitest";
import { deferred } from "../../src/base/async.ts";
import { eventually } from "../support/agent.ts";
import { send } from "../support/serve.ts";
import { makeCluster, MINIMAL, serveRepository, shippedTemplate, signedIn } from "./support.ts";

const container = (state, lastState = {}) => ({
  phase: "Pending",
  containerStatuses: [{ name: "session", image: "paddock:local", state, lastState }],
});
const UNSCHEDULABLE = {
  phase: "Pending",
  conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "Insufficient memory" }],
};
const STATUSES = [
  [UNSCHEDULABLE, /cannot be scheduled: Unschedulable: Insufficient memory/],
  [
    container({ waiting: { reason: "ErrImagePull", message: "denied" } }),
    /image paddock:local cannot be pulled.*denied/,
  ],
  [container({ waiting: { reason: "ContainerCreating" } }), /has not started: ContainerCreating/],
  [
    container({ waiting: { reason: "CrashLoopBackOff" } }, { terminated: { exitCode: 127, message: "no paddock" } }),
    /crashed with status 127.*no paddock/,
  ],
  [{ phase: "Failed", reason: "OutOfcpu" }, /has stopped: Failed: OutOfcpu/],
  [{ phase: "Running" }, /has not joined the hub at http:\/\/hub.test:8765/],
];

test("a session that cannot start gives a named error, and leaves nothing", async () => {
  const { world, api, kubelet, startHub } = await makeCluster(shippedTemplate());
  api.intercept = () => "reset";
  const hub = await startHub({
    PADDOCK_SESSION_START_SECONDS: "2",
    PADDOCK_MAX_SESSIONS_PER_SIGN_IN: String(STATUSES.length),
    PADDOCK_HUB_URL: "http://hub.test:8765",
    PADDOCK_REPOSITORY_HOSTS: "git.test",
  });
  expect(hub.printed()).toContain("has not checked");
  const agent = await signedIn(world, hub.url);
  const failure = async (input?) => (await agent.call("create_session", input)).error;
  const away = { code: "io_error", message: expect.stringContaining("Kubernetes API server") };
  expect(await failure()).toMatchObject(away);

  api.intercept = () => undefined;
  const statuses = STATUSES.map(([status]) => status);
  kubelet.statusOf = () => statuses.shift() ?? UNSCHEDULABLE;
  const errors = await Promise.all(STATUSES.map(() => failure()));
  for (const [, cause] of STATUSES)
    expect(errors).toContainEqual(
      expect.objectContaining({ code: "sandbox_setup_failed", message: expect.stringMatching(cause) }),
    );
  await expect.poll(api.names).toEqual([]);

  const makesPod = ({ verb, kind }) => verb === "create" && kind === "pods";
  const refusals = [
    [409, 'Operation cannot be fulfilled on resourcequotas "sessions"'],
    [403, "exceeded quota: sessions"],
  ];
  api.intercept = (request) => makesPod(request) && refusals.shift();
  expect(await failure()).toMatchObject({ code: "limit_exceeded", message: expect.stringContaining("quota is full") });
  await expect.poll(api.names).toEqual([]);

  // The API hangs halfway, and makes the pod long after the hub has given up.
  const back = deferred();
  api.intercept = (request) => {
    if (makesPod(request)) api.intercept = () => back.promise;
    return makesPod(request) && back.promise;
  };
  expect(await failure()).toMatchObject(away);
  expect(api.names()).toHaveLength(2);
  back.resolve();
  await expect.poll(api.names).toEqual([]);

  const cancel = new AbortController();
  api.once("created pods", () => cancel.abort());
  await expect(agent.call("create_session", {}, { signal: cancel.signal })).rejects.toThrow();
  await eventually(() => api.names().length === 0);

  expect((await failure({ repository: "--upload-pack=touch" })).code).toBe("invalid_argument");
  expect((await failure({ repository: "https://other.test/a.git" })).code).toBe("denied_by_policy");

  // The pods' name for the hub opens only what needs a pod's token.
  const statusAt = async (Host, path) => (await send(hub.url + path, { method: "POST", headers: { Host } })).status;
  expect(await statusAt("hub.test:8765", "/remote/report")).toBe(401);
  expect([await statusAt("hub.test:8765", "/mcp"), await statusAt("other.test", "/remote/report")]).toEqual([403, 403]);

  api.once("created pods", () => hub.child.kill());
  expect(await failure()).toMatchObject({ code: "session_closed", message: "The server is stopping." });
  await expect.poll(api.names).toEqual([]);
});

test("a template that the API server refuses stops the start", async () => {
  const { world, api, file } = await makeCluster(shippedTemplate());
  const field = "spec.containers[0].resources.requests";
  api.intercept = ({ query }) =>
    query.get("dryRun") && query.get("fieldValidation") === "Strict" && [422, `${field}: Invalid`];
  const { code, stderr } = await world.run(["serve", "--port", "0", "--kubernetes", file], { env: api.env });
  expect([code, stderr]).toEqual([125, expect.stringContaining(`${file}: Kubernetes refuses it: ${field}`)]);
});

test("a clone follows a redirect only where any host may be cloned from", async () => {
  const { world, startHub } = await makeCluster(MINIMAL);
  world.commitAll();
  const target = await serveRepository(world);
  const { port } = await world.webServer((request, response) =>
    response.writeHead(302, { Location: new URL(request.url, target.url).href }).end(),
  );
  async function cloneWith(env) {
    const hub = await startHub(env);
    const agent = await signedIn(world, hub.url);
    const result = await agent.call("create_session", { repository: `http://127.0.0.1:${port}/repo.git` });
    hub.child.kill();
    await once(hub.child, "exit");
    return result;
  }
  expect((await cloneWith({ PADDOCK_REPOSITORY_HOSTS: `127.0.0.1:${port}` })).error.hint).toContain("no redirects");
  expect(target.seen).toEqual([]);
  expect(await cloneWith({})).toEqual({ session_id: expect.any(String) });
});
