import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deferred } from "../../src/base/async.ts";
import { eventually } from "../support/agent.ts";
import { read } from "../support/world.ts";
import { makeCluster, MINIMAL, onceBack, serveRepository, signedIn } from "./support.ts";

test("a clone may outlast the call and the container, and only an idle session times out", async () => {
  const { world, api, kubelet, startHub } = await makeCluster(MINIMAL);
  world.commitAll();
  world.git("update-ref", "refs/pull/1/head", "HEAD");
  const released = deferred();
  const repository = await serveRepository(world, async ({ url }) => {
    await released.promise;
    return url.includes("absent") && 404;
  });
  const hub = await startHub({ PADDOCK_SESSION_START_SECONDS: "3", PADDOCK_SESSION_IDLE_SECONDS: "1" });
  const agent = await signedIn(world, hub.url);
  const [slow, doomed] = await Promise.all([
    agent.call("create_session", { repository: repository.url, ref: "refs/pull/1/head" }),
    agent.call("create_session", { repository: repository.url.replace("repo", "absent") }),
  ]);
  expect(slow.note).toContain("clone is still running");
  const on = { session_id: slow.session_id };
  const volume = kubelet.folderOf(api.objects.pods.get(`paddock-${on.session_id}`));
  await eventually(() => repository.seen.length === 2);
  expect(readdirSync(join(volume, "paddock"))).toEqual(["clone"]);
  process.kill(kubelet.pidOf(on.session_id), "SIGTERM");
  await eventually(() => repository.seen.length === 3);
  released.resolve();

  const [failed, cloned] = await Promise.all([
    agent.sh("true", { session_id: doomed.session_id }),
    onceBack(agent, "cat README.md", on),
  ]);
  expect(failed.error.message).toMatch(/clone of .*absent.git failed/);
  expect(cloned.stdout).toBe("# project\n");
  // The job outlasts the idle time, with no call meanwhile.
  await agent.call("start_command", { shell: "sleep 2; echo done > finished", wait_seconds: 0, ...on });
  await expect.poll(api.names).toEqual([]);
  expect(read(join(volume, "project/finished"))).toBe("done\n");
  expect((await agent.sh("true", on)).error).toMatchObject({
    code: "unknown_session",
    message: expect.stringContaining("idle"),
  });
}, 60_000);
