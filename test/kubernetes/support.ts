import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { eventually } from "../support/agent.ts";
import { connectOverHttp, PIN, postForm, send, signIn, startServe } from "../support/serve.ts";
import { makeWorld, put } from "../support/world.ts";
import { shipped, startApiServer } from "./api-server.ts";
import { startKubelet } from "./kubelet.ts";

export const MINIMAL = { apiVersion: "v1", kind: "Pod", spec: { containers: [{ name: "main", image: "paddock" }] } };

/** Less its /tmp, which here would be this machine's. */
export function shippedTemplate() {
  const [template] = shipped("session.yaml");
  delete template.spec.containers[0].args;
  return template;
}

export async function makeCluster(template) {
  const world = makeWorld();
  const api = await startApiServer(world);
  const kubelet = startKubelet(world, api);
  // This runs before the world's clean-up, so that no pod is restarted during it.
  onTestFinished(() => {
    api.removeAllListeners();
    kubelet.stopAll();
  });
  const file = put(join(world.outside, "pod.json"), JSON.stringify(template));
  const startHub = (env = {}, port = 0) =>
    startServe(world, ["--kubernetes", file], { env: { ...api.env, ...env }, port });
  return { world, api, kubelet, file, startHub };
}

/** The official client, under a sign-in of its own. */
export async function signedIn(world, url) {
  const { access_token } = await signIn(url);
  const requestInit = { headers: { Authorization: `Bearer ${access_token}` } };
  const agent = await connectOverHttp(world, url, { transport: { requestInit } });
  return { ...agent, revoke: () => postForm(`${url}/oauth/revoke`, { token: access_token }) };
}

export async function inConsole(url, action) {
  const [Cookie] = (await postForm(`${url}/console/login`, { pin: PIN })).headers["set-cookie"][0].split(";");
  const [, csrf] = /csrf[^>]*?"([\w-]{43})"/.exec((await send(`${url}/console`, { headers: { Cookie } })).text);
  const headers = { Cookie, "X-CSRF-Token": csrf };
  return send(`${url}/console/action`, { method: "POST", headers, body: JSON.stringify(action) });
}

/** Serves the world's project over git's plain HTTP protocol. `gate` may hold a request back, or refuse it. */
export async function serveRepository(world, gate = (_request): unknown => undefined) {
  world.git("update-server-info");
  const { port, seen } = await world.webServer(async (request, response) => {
    const status = await gate(request);
    if (status) return response.writeHead(status, { "WWW-Authenticate": "Basic" }).end();
    const path = world.path(".git", new URL(request.url, "http://localhost").pathname.replace(/^\/repo\.git/, ""));
    if (!existsSync(path)) return response.writeHead(404).end();
    return response.end(readFileSync(path));
  });
  return { url: `http://127.0.0.1:${port}/repo.git`, seen };
}

/** The first result that the session itself gives. */
export const onceBack = (agent, shell, on) =>
  eventually(async () => {
    const result = await agent.sh(shell, on);
    return !result.error && result;
  });
