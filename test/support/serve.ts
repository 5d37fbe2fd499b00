import { createHash, randomBytes } from "node:crypto";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { agentOf, eventually } from "./agent.ts";

export const PIN = "4821-7730-9164";
export const CALLBACK = "http://localhost/callback";

export async function startServe(world, args = ["--root", world.project], { env = {}, port = 0 } = {}) {
  const child = world.paddock(["serve", "--port", String(port), ...args], {
    env: { PADDOCK_OAUTH_ADMIN_PIN: PIN, ...env },
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (printed += data));
  await eventually(() => printed.includes("Console:") || child.exitCode !== null);
  const url = /^Listening on (.*)\n/m.exec(printed)?.[1];
  if (!url) throw new Error(printed);
  return { child, url, port: Number(new URL(url).port), printed: () => printed };
}

/** A request with any header, Host too. */
export function send(url, { method = "GET", headers = {}, body = "" } = {}) {
  return new Promise((resolve, reject) =>
    request(url, { method, headers }, async (response) => {
      const answer = await text(response);
      resolve({ status: response.statusCode, headers: response.headers, text: answer, json: () => JSON.parse(answer) });
    })
      .on("error", reject)
      .end(body),
  );
}

export const postForm = (url, fields, headers = {}) =>
  send(url, {
    method: "POST",
    headers: { "Content-Type": "application/x-www-form-urlencoded", ...headers },
    body: String(new URLSearchParams(fields)),
  });

export const register = (url, metadata = {}) =>
  send(`${url}/oauth/register`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ client_name: "Test", redirect_uris: [CALLBACK], ...metadata }),
  });

export async function beginAuthorization(url, overrides = {}, metadata = {}) {
  const { client_id, client_secret } = (await register(url, metadata)).json();
  const code_verifier = randomBytes(32).toString("base64url");
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const query = {
    client_id,
    redirect_uri: CALLBACK,
    response_type: "code",
    state: "s",
    code_challenge,
    code_challenge_method: "S256",
    ...overrides,
  };
  const page = `${url}/oauth/authorize?${new URLSearchParams(query)}`;
  return {
    client_id,
    client_secret,
    page,
    consent: async () => new URL((await postForm(page, { pin: PIN })).headers.location).searchParams.get("code"),
    redeem: (code, extra = {}) =>
      postForm(`${url}/oauth/token`, {
        grant_type: "authorization_code",
        client_id,
        code,
        code_verifier,
        redirect_uri: query.redirect_uri,
        ...extra,
      }),
  };
}

export async function signIn(url) {
  const flow = await beginAuthorization(url);
  return { client_id: flow.client_id, ...(await flow.redeem(await flow.consent())).json() };
}

export const rpc = (url, token, message = { id: 1, method: "tools/list" }, headers = {}) =>
  send(`${url}/mcp`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      Accept: "application/json, text/event-stream",
      ...(token && { Authorization: `Bearer ${token}` }),
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: "2.0", ...message }),
  });

export async function connectOverHttp(world, url, { transport = {}, client: options = {} } = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), transport));
  world.cleanups.push(() => client.close());
  return agentOf(client);
}
