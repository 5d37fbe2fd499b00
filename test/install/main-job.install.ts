// `npm run test:install`: installs Paddock in each way that the docs give, and does the main job with what was
// installed. It needs the npm registry.
import { existsSync, realpathSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, test, vi } from "vitest";
import { agentOf } from "../support/agent.ts";
import { connectOverHttp, PIN, send, signIn } from "../support/serve.ts";
import { makeWorld, read } from "../support/world.ts";
import { accountIn, ACCOUNTS } from "./account.ts";

// An installation has many thousands of files to fetch, and to remove afterwards.
vi.setConfig({ testTimeout: 900_000, hookTimeout: 300_000 });

const INSTALLS = {
  "from npm pack": `cd "$REPOSITORY" && npm install -g "$(npm pack --silent)"`,
  // Given the URL itself, `npm install -g` also installs its temporary clone globally, over what it is unpacking.
  "from a git URL": `npm install -g "$(npm pack --silent "git+file://$REPOSITORY")"`,
  // Here its libraries lie beside the package, and not inside it.
  "from a git URL, as a dependency": `npm install --prefix tools "git+file://$REPOSITORY"
    mkdir -p .local/bin && ln -s ~/tools/node_modules/.bin/paddock .local/bin/`,
};

const FILES = {
  "add.js": "exports.add = (a, b) => a - b;\n",
  "add.test.js": `require("node:assert").equal(require("./add.js").add(2, 3), 5);\n`,
  "dot.bmp": Buffer.from("Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAD/AA==", "base64"),
};

async function connect(world, { under, PATH }) {
  const client = new Client({ name: "test", version: "1" });
  const [command, ...args] = [...under, "paddock", "mcp", "--root", world.project];
  await client.connect(new StdioClientTransport({ command, args, env: { ...world.env, PATH }, cwd: world.home }));
  world.cleanups.push(() => client.close());
  return agentOf(client);
}

async function fixesATest(agent) {
  expect(await agent.call("execute", { command: ["node", "add.test.js"] })).toMatchObject({ exit_code: 1 });
  expect(await agent.text("read_file", { path: "add.js" })).toBe(FILES["add.js"]);
  const edits = [{ old_text: "a - b", new_text: "a + b" }];
  expect(await agent.call("edit_file", { path: "add.js", edits })).toMatchObject({ added: 1, removed: 1 });
  expect(await agent.call("execute", { command: ["node", "add.test.js"] })).toMatchObject({ exit_code: 0 });
}

/** Each of these loads a library from node_modules, inside the sandbox. */
async function findsItsLibraries(agent) {
  expect(await agent.text("search_text", { pattern: "exports", glob: "*.js" })).toContain("add.js");
  expect((await agent.raw("get_image", { path: "dot.bmp" })).content.map(({ type }) => type)).toContain("image");
  const { job_id } = await agent.call("start_command", { shell: String.raw`printf 'one\rtwo\n'; cat`, tty: true });
  expect((await agent.call("poll_job", { job_id, until: "two" })).matched).toBe(true);
  await agent.call("stop_job", { job_id });
}

async function cannotWriteOutside(world, account, agent) {
  const mark = join(world.outside, "mark");
  expect((await account.run(["touch", mark])).code).toBe(0);
  rmSync(mark);
  expect(await agent.call("execute", { command: ["touch", mark] })).toMatchObject({ exit_code: 1 });
  expect(await account.run(["paddock", "sandbox", "--", "touch", mark])).toMatchObject({ code: 1 });
  expect(existsSync(mark)).toBe(false);
}

async function servesItsConsole(world, account) {
  const child = account.start(["paddock", "serve", "--root", ".", "--port", "0"], {
    env: { PADDOCK_OAUTH_ADMIN_PIN: PIN },
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (printed += data));
  await vi.waitUntil(() => printed.includes("Console:") || child.exitCode !== null, { timeout: 60_000 });
  expect(printed).toContain("Listening on");
  const [, url] = /^Listening on (.*)/m.exec(printed);

  expect((await send(`${url}/console`)).text).toContain("Admin PIN");
  for (const file of ["page.js", "style.css", "icon.png"])
    expect((await send(`${url}/console/${file}`)).status).toBe(200);
  const headers = { Authorization: `Bearer ${(await signIn(url)).access_token}` };
  const agent = await connectOverHttp(world, url, { transport: { requestInit: { headers } } });
  expect(await agent.sh("echo over HTTP")).toMatchObject({ exit_code: 0, stdout: "over HTTP\n" });
}

describe.each(Object.keys(ACCOUNTS))("as %s", (name) => {
  test.each(Object.keys(INSTALLS))("installed %s, it does the main job", async (way) => {
    const world = makeWorld({ files: FILES });
    const account = await accountIn(world, ACCOUNTS[name]);
    const { code, stderr } = await account.install(INSTALLS[way]);
    expect(code, stderr).toBe(0);
    const installed = realpathSync(join(account.prefix, "bin/paddock"));
    expect(installed).toContain(world.home);
    expect(statSync(installed).uid === 0).toBe(name === "root");
    rmSync(join(world.root, "repository"), { recursive: true });

    const agent = await connect(world, account);
    await fixesATest(agent);
    await findsItsLibraries(agent);
    await cannotWriteOutside(world, account, agent);
    await agent.client.close();

    expect(await account.run(["paddock", "undo", "--yes"])).toMatchObject({ code: 0 });
    expect(read(world.path("add.js"))).toBe(FILES["add.js"]);
    const printed = await account.run(["paddock", "sandbox", "--", "cat", "add.js"]);
    expect(printed).toMatchObject({ code: 0, stdout: FILES["add.js"] });
    expect((await account.run(["paddock", "completions", "bash"])).stdout).toContain("complete -F");
    await servesItsConsole(world, account);
  });
});
