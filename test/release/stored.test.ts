// Today's build, on a machine that a release has used.
import { once } from "node:events";
import { cpSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { findLocations } from "../../src/os/locations.ts";
import { listArchives } from "../../src/session/archive.ts";
import { connectAgent } from "../support/agent.ts";
import { stepsOf, undoNow } from "../support/history.ts";
import { postForm, rpc, send, startServe } from "../support/serve.ts";
import { dial, makeWorld, names, put } from "../support/world.ts";
import { HUB_HOST, releases, restore, saveTree } from "./fixtures.ts";

describe.each(releases())("what %s stored", (version) => {
  async function usedMachine() {
    const world = makeWorld({ files: {} });
    return { world, ...(await restore(world, version)) };
  }

  test("every configuration key keeps its value, and the project's file is still trusted", async () => {
    const { world, values, grants } = await usedMachine();
    const { stdout, stderr } = await world.run(["config", "resolve", "--session", "--json"]);
    expect(stderr).toBe("");
    expect(JSON.parse(stdout)).toMatchObject({ values, grants });

    const script = `echo $FROM_USER $FROM_PROJECT
      for file in text.txt private.txt ~/Documents/letter.txt; do cat $file >/dev/null && echo read \${file##*/}; done
      for folder in ../outside/trusted ../outside vendor; do touch $folder/x && echo wrote \${folder##*/}; done`;
    expect((await world.sandbox(["--", "sh", "-c", script])).stdout).toBe(
      "1.10 trusted\nread text.txt\nwrote trusted\n",
    );
  });

  test("the trust does not cover other values", async () => {
    const { world } = await usedMachine();
    put(world.path(".agents/paddock/config.yaml"), "sandbox: {network: enabled}");
    expect((await world.run(["config", "resolve"])).stderr).toContain("is not trusted");
  });

  test("remembered grants are in force", async () => {
    const { world, hostPort } = await usedMachine();
    const agent = await connectAgent(world);
    const { stdout } = await agent.sh(`touch ../outside/granted/x ../outside/x; cat ~/.netrc; ${dial(hostPort)}`);
    expect(stdout).toBe("machine example.org password made-up\nhello from the host");
    expect(names(join(world.outside, "granted"))).toContain("x");
    expect(names(world.outside)).not.toContain("x");
    expect(await agent.text("session_info")).toContain("granted.example");
  });

  test("log replays every event", async () => {
    const { world, session } = await usedMachine();
    const events = (await world.run(["log", "work", "--json"])).stdout.trim().split("\n");
    expect(events.map((line) => JSON.parse(line))).toMatchObject(session.log.map((line) => JSON.parse(line)));
    expect((await world.run(["log"])).stdout).toMatch(/not now.*rm -r old.*new\/file\.txt/s);
  });

  test.each([[["work"]], [[]]])("diff %j shows the same changes", async (id) => {
    const { world, session } = await usedMachine();
    expect(session.diff).toContain("+café");
    expect(await world.run(["diff", ...id])).toMatchObject({ code: 0, stdout: session.diff });
  });

  test("undo takes back the last step, and another undo takes that back", async () => {
    const { world, session } = await usedMachine();
    const after = saveTree(world.project);
    expect(await world.run(["undo", "--yes"])).toMatchObject({ code: 0, stderr: "" });
    expect(saveTree(world.project)).toEqual(session.beforeLastStep);
    expect(await world.run(["undo", "--yes"])).toMatchObject({ code: 0, stderr: "" });
    expect(saveTree(world.project)).toEqual(after);
  });

  test("undo takes back every step after a newer session has run, and spares the person's file", async () => {
    const { world, session } = await usedMachine();
    const { "mine.txt": mine } = saveTree(world.project);
    const agent = await connectAgent(world);
    await agent.sh("true");
    await agent.client.close();
    expect(await world.run(["undo", "work", "--yes", "--steps", "3"])).toMatchObject({ code: 0, stderr: "" });
    expect(saveTree(world.project)).toEqual({ ...session.beforeSteps, "mine.txt": mine });
  });

  test("checkpoints stay with the folder that they were made in, and are added once", async () => {
    const { world, session } = await usedMachine();
    const [archive] = listArchives(findLocations(world.env)).filter(({ id }) => id === "work");
    const old = join(archive.folder, "checkpoints");
    cpSync(old, `${old}.copy`, { recursive: true });
    // The id has since been used in another folder.
    put(join(archive.folder, "session.json"), JSON.stringify({ ...archive, cwd: world.outside }));
    const steps = await stepsOf(world);
    // This is how a migration that was interrupted leaves it.
    renameSync(`${old}.copy`, old);
    expect([steps.length, await stepsOf(world)]).toEqual([3, steps]);
    expect((await world.run(["undo", "work", "--yes"], { cwd: world.outside })).stderr).toContain("nothing to undo");
    await undoNow(world, "work");
    expect(saveTree(world.project)).toEqual(session.beforeLastStep);
  });

  async function signedIn() {
    const { world, serve } = await usedMachine();
    const { url, printed } = await startServe(world, [], { env: { PADDOCK_OAUTH_ADMIN_PIN: "" } });
    const { client_id, refresh_token } = serve;
    const fields = { grant_type: "refresh_token", client_id, refresh_token };
    const { access_token } = (await postForm(`${url}/oauth/token`, fields, HUB_HOST)).json();
    return { ...serve, url, printed, access_token };
  }

  test("the PIN, a sign-in and an invitation still hold", async () => {
    const { url, printed, pin, access_token, invitation } = await signedIn();
    expect(printed()).toContain(pin);
    expect((await rpc(url, access_token, undefined, HUB_HOST)).text).toContain('"name":"execute"');
    expect((await rpc(url, "wrong", undefined, HUB_HOST)).status).toBe(401);
    expect((await send(url + invitation)).status).toBe(200);
  });

  test("a worker reconnects, is sent a call that it understands, and its answer arrives", async () => {
    const { url, access_token, worker } = await signedIn();
    const call = worker.toWorker.find(({ type }) => type === "call");
    const result = worker.toHub.find(({ type }) => type === "result");
    const socket = new WebSocket(url + worker.path, { headers: { Authorization: `Bearer ${worker.token}` } });
    await once(socket, "open");

    const params = { name: call.tool, arguments: { ...call.input, session_id: worker.id } };
    const answer = rpc(url, access_token, { id: 1, method: "tools/call", params }, HUB_HOST);
    const frame = JSON.parse((await once(socket, "message"))[0]);
    expect(frame).toMatchObject({ ...call, id: expect.any(String) });
    socket.send(JSON.stringify({ ...result, id: frame.id }));
    expect((await answer).text).toContain("from afar");
    socket.terminate();
  });
});
