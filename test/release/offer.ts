// What a build offers, as lists of one-line facts. A later build may add facts, and must keep them all.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { startScreen } from "../support/agent.ts";
import { connectOverHttp, send, startServe } from "../support/serve.ts";
import { finished, makeWorld, read } from "../support/world.ts";

const checkoutOf = (program) => dirname(dirname(program));
const sorted = (facts: string[]) => [...new Set(facts)].toSorted();

/** A world whose `paddock` is the given build. */
export function worldOf(program, files = {}) {
  const world = makeWorld({ files });
  world.paddock = (args, options) => world.spawn(process.execPath, [program, ...args], options);
  return world;
}

/** The values that a JSON Schema allows at each place, and the places that are required. */
export function schemaFacts(place, schema) {
  const branches = schema.anyOf ?? schema.oneOf;
  if (branches) return branches.flatMap((branch) => schemaFacts(place, branch));
  const choices = "const" in schema ? [schema.const] : schema.enum;
  if (choices) return choices.map((choice) => `${place}: ${JSON.stringify(choice)}`);
  return [
    ...[schema.type ?? "anything"].flat().map((type) => `${place}: ${type}`),
    ...(schema.required ?? []).map((name) => `${place}.${name}: required`),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => schemaFacts(`${place}.${name}`, inner)),
    ...(schema.items ? schemaFacts(`${place}[]`, schema.items) : []),
    ...(schema.additionalProperties ? schemaFacts(`${place}.*`, schema.additionalProperties) : []),
  ];
}

/** The type of each field of a value. */
function valueFacts(place, value) {
  if (Array.isArray(value)) return [`${place}: array`, ...value.flatMap((item) => valueFacts(`${place}[]`, item))];
  if (value === null || typeof value !== "object") return [`${place}: ${value === null ? "null" : typeof value}`];
  return Object.entries(value).flatMap(([name, inner]) => valueFacts(`${place}.${name}`, inner));
}

/** No command prints every event type or error code, so these are read from the source, wherever it keeps them. */
async function exported(program, name) {
  const folder = join(checkoutOf(program), "src");
  const file = readdirSync(folder, { recursive: true })
    .map((path) => join(folder, path))
    .find((path) => path.endsWith(".ts") && read(path).includes(`export const ${name} `));
  return (await import(file))[name];
}

async function commandFacts(world, words = []) {
  const { stdout } = await world.run([...words, "--help"]);
  const [usage, commandList = ""] = stdout.split("\nCommands:\n");
  const name = ["paddock", ...words].join(" ");
  const flags = Array.from(usage.matchAll(/^ {2}(?:-\w, )?(-[\w-]+)( <)?/gm), ([, flag, takesValue]) =>
    takesValue ? `${name} ${flag} VALUE` : `${name} ${flag}`,
  );
  const argumentList = /\nArguments:\n(.*?)\n\n/s.exec(usage)?.[1] ?? "";
  const positionals = Array.from(argumentList.matchAll(/^ {2}\w/gm), (_, index) => `${name} ARGUMENT ${index + 1}`);
  const facts = [name, ...flags, ...positionals];
  for (const [, command] of commandList.matchAll(/^ {2}(\w+)/gm))
    if (command !== "help") facts.push(...(await commandFacts(world, [...words, command])));
  return facts;
}

const CALLS = [
  ["write_file", { path: "a", content: "one\n" }],
  ["edit_file", { path: "a", edits: [{ old_text: "one", new_text: "two" }] }],
  ["apply_patch", { patch: "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-two\n+three\n" }],
  ["execute", { shell: "echo out; touch b ../outside/b" }],
  ["create_download", { path: "a" }],
  ["read_file", { path: "absent" }],
];

async function resultFacts(agent) {
  const facts = [];
  async function call(name, input) {
    const result = await agent.call(name, input);
    facts.push(...valueFacts(name, result));
    return result;
  }
  for (const [name, input] of CALLS) await call(name, input);
  const { job_id } = await call("start_command", { command: ["cat"] });
  await call("send_input", { job_id, text: "hello\n", until: "hello" });
  await call("poll_job", { job_id });
  await call("session_info", {});
  await call("stop_job", { job_id });
  await call("request_access", { reason: "To test.", hosts: ["example.org"], wait_seconds: 0 });
  return facts;
}

const ROUTES = [
  "GET /",
  "GET /healthz",
  "GET /readyz",
  "POST /mcp",
  "POST /mcp/",
  "GET /.well-known/oauth-authorization-server",
  "GET /.well-known/oauth-authorization-server/mcp",
  "GET /.well-known/oauth-protected-resource",
  "GET /.well-known/oauth-protected-resource/mcp",
  "POST /oauth/register",
  "GET /oauth/authorize",
  "POST /oauth/authorize",
  "POST /oauth/token",
  "POST /oauth/revoke",
  "GET /console",
  "GET /console/",
  "POST /console/login",
  "GET /console/state",
  "POST /console/action",
];

async function routeFacts(world) {
  const { url } = await startServe(world);
  const facts = [];
  for (const route of ROUTES) {
    const [method, path] = route.split(" ");
    const response = await send(url + path, { method });
    facts.push(`${route}: ${response.status}`);
    if (response.status === 200 && response.headers["content-type"].startsWith("application/json"))
      facts.push(...valueFacts(`${route} `, response.json()));
  }
  const invitation = (await world.run(["invite"])).stdout.trim();
  return [
    ...facts,
    `GET ${new URL(invitation).pathname.replace(/[^/]+$/, "TOKEN")}: ${(await send(invitation)).status}`,
  ];
}

async function libraryFacts(world, program) {
  const checkout = checkoutOf(program);
  const { bin, exports } = JSON.parse(read(join(checkout, "package.json")));
  const script = `
    const library = await import(${JSON.stringify(pathToFileURL(join(checkout, exports["."].default)))});
    const box = await library.sandbox();
    const result = await box.run(["true"]);
    const child = await box.spawn(["true"]);
    await child.stop();
    await box.close();
    for (const [name, value] of Object.entries({ library, box, child, result }))
      for (const key of Object.keys(value)) console.log(name + "." + key + ": " + typeof value[key]);`;
  const { stdout } = await finished(world.spawn(process.execPath, ["--input-type=module", "-e", script]));
  const types = read(join(checkout, exports["."].types)).matchAll(/^export (?:interface|type) (\w+)/gm);
  return [
    ...Object.keys(bin).map((name) => `bin ${name}`),
    ...Object.keys(exports).map((name) => `export ${name}`),
    ...Array.from(types, ([, name]) => `type ${name}`),
    ...stdout.trim().split("\n"),
  ];
}

async function agentOver(world, flags = []) {
  const { url } = await startServe(world, ["--root", ".", ...flags], { env: { PADDOCK_AUTH_MODE: "none" } });
  return connectOverHttp(world, url);
}

const PARTS = {
  commands: (world) => commandFacts(world),
  async screen_commands(world) {
    const screen = await startScreen(world);
    screen.type("/help");
    const { lines } = await screen.next("reply");
    return lines.flatMap((line) => /^\/[a-z-]+( [a-z-]+(?= ))?/.exec(line)?.[0] ?? []);
  },
  async json_output(world) {
    await startScreen(world);
    const facts = [];
    for (const command of ["sessions", "doctor", "config resolve"]) {
      const { stdout } = await world.run([...command.split(" "), "--json"]);
      facts.push(...valueFacts(command, JSON.parse(stdout)));
    }
    return facts;
  },
  async tools(world) {
    const { client } = await agentOver(world, ["-c", "browser.enabled=true"]);
    const { tools } = await client.listTools();
    return tools.flatMap(({ name, inputSchema }) => schemaFacts(name, inputSchema));
  },
  results: async (world) => resultFacts(await agentOver(world)),
  async configuration(world) {
    const { stdout } = await world.run(["config", "schema"]);
    return schemaFacts("config", JSON.parse(stdout)).filter((fact) => !fact.endsWith(": null"));
  },
  async events(_, program) {
    const events = z.toJSONSchema(await exported(program, "eventSchema")).oneOf;
    return events.flatMap((event) => schemaFacts(event.properties.type.const, event));
  },
  error_codes: (_, program) => exported(program, "ERROR_CODES"),
  routes: routeFacts,
  library: libraryFacts,
};

export const PART_NAMES = Object.keys(PARTS);

export async function offerOf(program, part) {
  return sorted(await PARTS[part](worldOf(program, { "README.md": "" }), program));
}
