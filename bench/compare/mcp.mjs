// Prints the time and the size of the same calls to two MCP servers, Paddock and Desktop Commander.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, duration, makeFiles, plant, race } from "../support.mjs";
import { desktopCommander, paddock } from "./programs.mjs";
import { inCopies } from "./project.mjs";

const ROUNDS = 30;
const START_ROUNDS = 10;
const SERVERS = [(world) => paddock(world, "basic").server, (world) => desktopCommander(world).server];

const numbered = (count) =>
  Array.from({ length: count }, (_, index) => `export const line${index} = ${index};\n`).join("");

function addFiles({ project }) {
  plant(join(project, "short.js"), numbered(150));
  plant(join(project, "long.js"), numbered(20_000));
  plant(join(project, "edited.js"), `${numbered(75)}export const version = 0;\n${numbered(75)}`);
  makeFiles(join(project, "tree"), 1000);
}

// Each call has a form for each server, in the order of SERVERS, and a pattern that both results must match.
const command = (script, expected) => ({
  forms: [
    ({ call }) => call("execute", { shell: script }),
    ({ call }) => call("start_process", { command: script, timeout_ms: 30_000 }),
  ],
  expected,
});

function reading(name, expected) {
  const form = ({ call, path }) => call("read_file", { path: path(name) });
  return { forms: [form, form], expected };
}

const EDIT = {
  forms: [
    ({ call, path }, turn) =>
      call("edit_file", {
        path: path("edited.js"),
        edits: [{ old_text: `version = ${turn};`, new_text: `version = ${turn + 1};` }],
      }),
    ({ call, path }, turn) =>
      call("edit_block", {
        file_path: path("edited.js"),
        old_string: `version = ${turn};`,
        new_string: `version = ${turn + 1};`,
      }),
  ],
  expected: /edited\.js|^\[Reading/,
};

const LIST = {
  forms: [
    ({ call, path }) => call("list_directory", { path: path("tree") }),
    ({ call, path }) => call("list_directory", { path: path("tree"), depth: 1 }),
  ],
  expected: /package-49/,
};

const PATTERN = "value777 =";

/** Desktop Commander searches in the background. Only the last reply counts towards the size. */
async function searchToItsEnd({ call, path }) {
  const options = { searchType: "content", ignoreCase: false, contextLines: 0 };
  let text = await call("start_search", { path: path("tree"), pattern: PATTERN, ...options });
  const sessionId = /session: (\S+)/.exec(text)[1];
  while (!text.includes("Status: COMPLETED")) text = await call("get_more_search_results", { sessionId });
  return text;
}

const SEARCH = {
  forms: [({ call, path }) => call("search_text", { path: path("tree"), pattern: PATTERN }), searchToItsEnd],
  expected: /file-777\.js/,
};

const CALLS = {
  "run `echo hello`": command("echo hello", /hello/),
  "run `seq 100000`": command("seq 100000", /100000/),
  "read a file of 150 lines": reading("short.js", /line149/),
  "read a file of 20,000 lines": reading("long.js", /line500/),
  "change one line": EDIT,
  "list a folder of 50 names": LIST,
  "search 1,000 files, with 20 matches": SEARCH,
};

async function open(world, serverOf) {
  const child = world.start(serverOf(world));
  const { request } = await connect(child);
  async function call(name, input) {
    const { content } = await request("tools/call", { name, arguments: input });
    return content.map(({ text }) => text).join("");
  }
  // After a signal, Desktop Commander's next start can wait for ten seconds.
  function close() {
    child.stdin.end();
    return child.closed;
  }
  return { request, call, close, path: (name) => join(world.project, name) };
}

/** Returns a function for each server that makes the call, and gives the text of its result. */
function actionsOf({ forms, expected }, clients) {
  return clients.map((client, index) => {
    let turn = 0;
    return async () => {
      const text = await forms[index](client, turn++);
      if (!expected.test(text)) throw new Error(`This result does not match ${expected}: ${text.slice(0, 600)}`);
      return text;
    };
  });
}

function withClients(setting, use) {
  return inCopies(setting, SERVERS.length, async (worlds) => {
    worlds.forEach(addFiles);
    return use(await Promise.all(worlds.map((world, index) => open(world, SERVERS[index]))));
  });
}

/** Paddock starts its sandbox with the first call, so a start counts up to the first result. */
function startTimes(setting) {
  return inCopies(setting, SERVERS.length, (worlds) => {
    const starts = worlds.map((world, index) => async () => {
      const client = await open(world, SERVERS[index]);
      await command("true").forms[index](client);
      return client.close;
    });
    return race(START_ROUNDS, ...starts);
  });
}

const printHead = (title) => console.log(`\n| ${title} | Paddock | Desktop Commander |\n|---|---|---|`);
const printRow = (name, cells) => console.log(`| ${name} | ${cells.join(" | ")} |`);
const bytes = (text) => Buffer.byteLength(text).toLocaleString("en");

export async function calls(setting) {
  printHead("time");
  printRow("start, and run a first command", (await startTimes(setting)).map(duration));
  await withClients(setting, async (clients) => {
    // Desktop Commander goes on loading libraries after its start.
    await sleep(5000);
    for (const [name, call] of Object.entries(CALLS)) {
      printRow(name, (await race(ROUNDS, ...actionsOf(call, clients))).map(duration));
    }
  });
}

export function sizes(setting) {
  printHead("bytes");
  return withClients(setting, async (clients) => {
    const lists = await Promise.all(clients.map(({ request }) => request("tools/list")));
    printRow(
      "the list of tools",
      lists.map((list) => bytes(JSON.stringify(list))),
    );
    for (const [name, call] of Object.entries(CALLS)) {
      const texts = await Promise.all(actionsOf(call, clients).map((action) => action()));
      if (process.env.VERBOSE) console.error(JSON.stringify(texts.map((text) => text.slice(0, 400))));
      printRow(name, texts.map(bytes));
    }
  });
}
