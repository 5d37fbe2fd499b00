// The agent and the person, who both reach Paddock by its public name, through the proxy on this machine's port 443.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Agent, fetch } from "undici";
import { WebSocket } from "ws";
import { MemoryOAuthClient } from "../support/oauth-client.mjs";

export const HOST = "paddock.example.org";
export const BASE = `https://${HOST}`;
const CALLBACK = "http://localhost/callback";
// An emulated node on a busy machine takes minutes to start a session.
const PATIENCE_MS = 900_000;

/** No name is ever looked up: each is the loopback. */
function lookup(_name, { all }, found) {
  if (all) found(null, [{ address: "127.0.0.1", family: 4 }]);
  else found(null, "127.0.0.1", 4);
}

export function siteWith(ca, pin) {
  const tls = { ca, lookup };
  const dispatcher = new Agent({ connect: tls, pipelining: 0, headersTimeout: 0, bodyTimeout: 0 });
  const get = (url, init) =>
    fetch(new URL(url, BASE), { ...init, headers: [...new Headers(init?.headers)], dispatcher });
  const sendPin = (url) => get(url, { method: "POST", body: new URLSearchParams({ pin }), redirect: "manual" });
  return { tls, get, sendPin };
}

export async function untilReady(site) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const outcome = await site.get("/readyz").then(
      ({ status }) => status,
      (error) => error.cause ?? error,
    );
    if (outcome === 200) return;
    assert.ok(Date.now() < deadline, `Expected 200 from /readyz through the proxy; got ${outcome}.`);
    await sleep(1000);
  }
}

/** Signs the official client in with OAuth. The agent keeps that one sign-in for all of its calls. */
export async function signIn(site) {
  const authProvider = new MemoryOAuthClient("Check", CALLBACK);
  const transport = () => new StreamableHTTPClientTransport(new URL("/mcp", BASE), { authProvider, fetch: site.get });
  const newClient = () => new Client({ name: "check", version: "1" });

  await assert.rejects(newClient().connect(transport()), /Unauthorized/);
  const consented = await site.sendPin(authProvider.consentPage);
  await transport().finishAuth(new URL(consented.headers.get("location")).searchParams);
  const client = newClient();
  await client.connect(transport());

  async function call(name, input = {}) {
    const { content } = await client.callTool({ name, arguments: input }, { timeout: PATIENCE_MS });
    return JSON.parse(content[0].text);
  }
  return {
    call,
    sh: (shell, session_id) => call("execute", { shell, session_id, wait_seconds: 50 }),
    /** The next call must then use the refresh token. */
    spoilAccessToken: () => authProvider.saveTokens({ ...authProvider.tokens(), access_token: "expired" }),
  };
}

/** Makes a call that needs an approval, and allows it in the console. */
export async function approved(site, agent, name, input) {
  const Cookie = (await site.sendPin("/console/login")).headers.get("set-cookie").split(";")[0];
  const csrf = /data-csrf="([^"]+)"/.exec(await (await site.get("/console", { headers: { Cookie } })).text())[1];
  const { sessions } = await (await site.get("/console/state", { headers: { Cookie, "X-CSRF-Token": csrf } })).json();
  const socket = new WebSocket(`wss://${HOST}/console/live?session=${sessions[0].id}`, csrf, {
    ...site.tls,
    origin: BASE,
    headers: { Cookie },
  });

  async function allow() {
    for await (const [frame] of on(socket, "message", { signal: AbortSignal.timeout(PATIENCE_MS) })) {
      const { request } = JSON.parse(frame);
      if (!request) continue;
      // An answer that comes too soon after its request is ignored.
      await sleep(1000);
      socket.send(JSON.stringify({ line: "y", approval_id: request.id }));
      return;
    }
  }
  try {
    // With no screen attached yet, the call would come back without waiting for an answer.
    await once(socket, "message", { signal: AbortSignal.timeout(PATIENCE_MS) });
    const [result] = await Promise.all([agent.call(name, { reason: "A check", wait_seconds: 50, ...input }), allow()]);
    return result;
  } finally {
    socket.terminate();
  }
}
