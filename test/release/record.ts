// Uses a released build as a person would, and saves what it leaves. scripts/record-release.mjs runs this file.
import { once } from "node:events";
import { hostname } from "node:os";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { format } from "prettier";
import { expect, inject, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { parse } from "yaml";
import { connectAgent, screenOf, startScreen } from "../support/agent.ts";
import { beginAuthorization, CALLBACK, postForm, rpc, send, startServe } from "../support/serve.ts";
import { put } from "../support/world.ts";
import { FIXTURES, HUB_HOST, saveTree, standInsOf } from "./fixtures.ts";
import { offerOf, PART_NAMES, worldOf } from "./offer.ts";

const program = inject("program");

const USER_CONFIG = `version: 1
session:
  profile: agent
  max_result_bytes: 30000
  checkpoints: true
sandbox:
  profile: workspace
  backend: auto
  accept_gaps: [file_metadata]
  filesystem:
    read_write: [~/notes]
    read_only: [vendor]
    deny: [~/Documents]
  environment:
    pass: [NPM_TOKEN]
    remove: ["ED*"]
    set: {FROM_USER: 1.10}
  unix_sockets: own
  network:
    proxy:
      domains:
        allow: [example.com, "*.example.org", "**.example.net"]
        deny: [ads.example.org]
browser:
  enabled: false
  executable: ~/bin/chromium
`;
const PROJECT_CONFIG = `sandbox:
  filesystem: {deny: [private.txt, "app/[id]"], read_write: [../outside/trusted]}
  environment: {set: {FROM_PROJECT: trusted}}
`;
const PROJECT_FILES = {
  ".agents/paddock/config.yaml": PROJECT_CONFIG,
  "private.txt": "private\n",
  "vendor/library.txt": "vendored\n",
  "text.txt": "one\r\ntwo\r\n",
  "run.sh": "true\n",
  "old/data.bin": Buffer.of(0, 255, 13, 10),
};
const OTHER_FILES = {
  "home/.config/paddock/config.yaml": USER_CONFIG,
  "home/.netrc": "machine example.org password made-up\n",
  "home/Documents/letter.txt": "letter\n",
  "home/notes/.keep": "",
  "outside/trusted/.keep": "",
  "outside/granted/.keep": "",
};

async function save(name, text) {
  const version = (await worldOf(program).run(["--version"])).stdout.trim();
  put(join(FIXTURES, version, `${name}.json`), await format(text, { parser: "json", printWidth: 120 }));
}

/** The dotted keys that a JSON Schema has and a configuration does not set. */
function unsetKeys(schema, value, prefix = "") {
  if (schema.anyOf) return schema.anyOf.flatMap((branch) => unsetKeys(branch, value, prefix));
  return Object.entries(schema.properties ?? {}).flatMap(([key, inner]) =>
    key in value ? unsetKeys(inner, value[key], `${prefix}${key}.`) : [prefix + key],
  );
}

/** Remembers grants, and makes three steps with an edit of the person's own between them. */
async function recordSession(world, hostPort) {
  const screen = await startScreen(world, ["work"]);
  const agent = await connectAgent(world, ["--session", "work"], { bin: program });
  const asking = (answer, name, input) => Promise.all([agent.call(name, input), screen.answer(answer)]);
  await asking("a", "request_access", {
    reason: "To build.",
    write: ["../outside/granted"],
    read: ["~/.netrc"],
    hosts: ["granted.example"],
    host_ports: [hostPort],
  });
  await asking("n not now", "without_sandbox", { command: ["id"] });
  await agent.text("read_file", { path: "text.txt" });
  await agent.text("read_file", { path: "private.txt" });
  await agent.text("list_directory", { path: "old" });
  await agent.text("search_text", { pattern: "two" });

  const beforeSteps = saveTree(world.project);
  await agent.call("edit_file", { path: "text.txt", edits: [{ old_text: "two", new_text: "2" }] });
  put(world.path("mine.txt"), "the person's own\n");
  await agent.sh("rm -r old; chmod 755 run.sh; ln -s text.txt link; echo done");
  const beforeLastStep = saveTree(world.project);
  await agent.call("write_file", { path: "new/file.txt", content: "café\n" });
  screen.type("/quit");
  await once(screen.child, "exit");

  const { stdout: diff } = await world.run(["diff", "work"]);
  const { stdout: log } = await world.run(["log", "work", "--json"]);
  return { beforeSteps, beforeLastStep, diff, log: log.trim().split("\n") };
}

async function recordSignIn(url, pin) {
  const flow = await beginAuthorization(url);
  const consent = await postForm(flow.page, { pin }, HUB_HOST);
  expect(consent.headers.location).toContain(CALLBACK);
  const tokens = (await flow.redeem(new URL(consent.headers.location).searchParams.get("code"))).json();
  return { client_id: flow.client_id, ...tokens };
}

function relayFrames(from, to, seen) {
  from.on("message", (frame) => {
    seen.push(JSON.parse(frame));
    to.send(frame, { binary: false });
  });
}

/** A worker keeps its token in memory, so it joins through a relay that notes the token and the frames. */
async function recordWorker(hubWorld, url, accessToken) {
  const worker = { toWorker: [], toHub: [] };
  const relay = await hubWorld.webServer(async (request, response) => {
    const offer = { ...JSON.parse(await readText(request)), machine: "laptop", cwd: "/home/you/project" };
    const answer = await send(url + request.url, { method: "POST", body: JSON.stringify(offer) });
    Object.assign(worker, { id: offer.id, token: answer.json().token });
    response.writeHead(answer.status).end(answer.text);
  });
  const connected = new Promise((resolve) => {
    new WebSocketServer({ server: relay.server }).on("connection", (inner, { url: path, headers }) => {
      const outer = new WebSocket(url + path, { headers: { Authorization: headers.authorization } });
      worker.path = path;
      outer.on("open", resolve);
      relayFrames(outer, inner, worker.toWorker);
      relayFrames(inner, outer, worker.toHub);
    });
  });

  const { pathname } = new URL((await hubWorld.run(["invite"])).stdout.trim());
  const world = worldOf(program, { "afar.txt": "from afar\n" });
  screenOf(world.paddock(["join", "--json", `http://127.0.0.1:${relay.port}${pathname}`]));
  await connected;
  const params = { name: "read_file", arguments: { path: "afar.txt", session_id: worker.id } };
  expect((await rpc(url, accessToken, { id: 1, method: "tools/call", params }, HUB_HOST)).text).toContain("from afar");
  return worker;
}

async function recordServe(world) {
  const { url, child, printed } = await startServe(world, [], { env: { PADDOCK_OAUTH_ADMIN_PIN: "" } });
  const [, pin] = /^PIN: +(.*)$/m.exec(printed());
  const { client_id, access_token, refresh_token } = await recordSignIn(url, pin);
  const worker = await recordWorker(world, url, access_token);
  const invitation = new URL((await world.run(["invite"])).stdout.trim()).pathname;
  child.kill("SIGTERM");
  await once(child, "exit");
  return { pin, client_id, refresh_token, worker, invitation };
}

test("what it stores", async () => {
  const world = worldOf(program, PROJECT_FILES);
  for (const [name, content] of Object.entries(OTHER_FILES)) put(join(world.root, name), content);
  const schema = JSON.parse((await world.run(["config", "schema"])).stdout);
  expect(unsetKeys(schema, parse(USER_CONFIG)), "Add these keys to USER_CONFIG").toEqual([]);

  expect((await world.run(["config", "trust"])).code).toBe(0);
  const hostPort = await world.greeter();
  const session = await recordSession(world, hostPort);
  const { values, grants } = JSON.parse((await world.run(["config", "resolve", "--session", "--json"])).stdout);
  const serve = await recordServe(world);

  const stored = { recorded: new Date(), values, grants, session, serve, files: saveTree(world.root) };
  let text = JSON.stringify(stored, undefined, 2);
  for (const [standIn, value] of Object.entries(standInsOf(world, hostPort)))
    text = text.replace(new RegExp(`${value}\\b`, "g"), standIn);
  expect([world.root, hostname(), program].filter((name) => text.includes(name))).toEqual([]);
  await save("stored", text);
});

test("what it offers", async () => {
  const offer = {};
  for (const part of PART_NAMES) {
    offer[part] = await offerOf(program, part);
    expect(offer[part].length, part).toBeGreaterThan(5);
  }
  await save("offer", JSON.stringify(offer, undefined, 2));
});
