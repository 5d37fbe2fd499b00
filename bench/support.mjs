import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const PADDOCK = fileURLToPath(new URL("../dist/paddock.js", import.meta.url));
export const BARE_BWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"];
export const BARE_NODE = [process.execPath, "-e", "0"];

/** Gives `use` a throwaway HOME and project, and a minimal environment. */
export async function inWorld(use) {
  const root = mkdtempSync("/var/tmp/paddock-bench-");
  const [home, project] = ["home", "project"].map((name) => join(root, name));
  for (const folder of [home, project]) mkdirSync(folder);
  writeFileSync(join(project, "README.md"), "# project\n");
  const env = { HOME: home, PATH: process.env.PATH };
  const children = [];
  const start = ([program, ...args], options = {}) => {
    const child = spawn(program, args, { cwd: project, stdio: "pipe", ...options, env: { ...env, ...options.env } });
    const closed = once(child, "close");
    children.push({ child, closed });
    return Object.assign(child, { closed });
  };
  /** Runs a program to its end, on pipes. */
  const attempt = async (argv, options) => {
    const child = start(argv, { stdio: ["ignore", "pipe", "pipe"], ...options });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    const [code] = await child.closed;
    return { code, output };
  };
  const run = async (argv, options) => {
    const { code, output } = await attempt(argv, options);
    if (code !== 0) throw new Error(`${argv.join(" ")} ended with ${code}: ${output}`);
    return output;
  };
  try {
    return await use({ root, home, project, env, start, attempt, run });
  } finally {
    for (const { child } of children) child.kill();
    await Promise.allSettled(children.map(({ closed }) => closed));
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    rmSync(`/tmp/paddock-${process.getuid()}/run-${createHash("sha256").update(home).digest("hex").slice(0, 16)}`, {
      recursive: true,
      force: true,
    });
  }
}

/** Writes a file, and the folders above it. */
export function plant(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

// prettier-ignore
const SECRET_PATHS = [
  ".ssh/id_ed25519", ".gnupg/pubring.kbx", ".aws/credentials", ".kube/config", ".docker/config.json", ".netrc",
  ".git-credentials", ".config/gh/hosts.yml", ".config/gcloud/credentials.db", ".cargo/credentials.toml", ".pypirc",
  ".bash_history", ".zsh_history", ".claude.json", ".mozilla/profiles.ini",
];

/** Makes the home folder one that is lived in, with 15 secret paths, and the project a repository. */
export async function furnish(world) {
  for (const name of SECRET_PATHS) plant(join(world.home, name), "made up\n");
  mkdirSync(join(world.project, "src"));
  await world.run(["git", "init", "-q"]);
}

const GONE = { error: "the front is gone" };

/** A bare JSON-RPC client, so that no client library's cost is in a figure. */
export async function connect(child) {
  const pending = new Map();
  let lastId = 0;
  child.stderr.resume();
  child.on("close", () => pending.forEach((resolve) => resolve(GONE)));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    pending.get(message.id)?.(message);
    pending.delete(message.id);
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = async (method, params) => {
    const id = ++lastId;
    send({ id, method, params });
    const { result, error } =
      child.exitCode === null && child.signalCode === null
        ? await new Promise((resolve) => pending.set(id, resolve))
        : GONE;
    if (error || result.isError) throw new Error(JSON.stringify(error ?? result));
    return result;
  };
  const clientInfo = { name: "bench", version: "1" };
  await request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  send({ method: "notifications/initialized" });
  const text = async (name, input = {}) => (await request("tools/call", { name, arguments: input })).content[0].text;
  return { pid: child.pid, request, text, call: async (name, input) => JSON.parse(await text(name, input)) };
}

export const openAgent = (world, ...options) =>
  connect(world.start([process.execPath, PADDOCK, "mcp", "--root", world.project, ...options]));

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

// What one action leaves running must not slow the next.
const PAUSE_MS = 20;

/**
 * The median time of each action, in milliseconds. They take turns, so that noise falls on all alike.
 * An action may return a function that tidies up, which is not timed.
 */
export async function race(rounds, ...actions) {
  const times = actions.map(() => []);
  const warmUp = Math.ceil(rounds / 5);
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const [index, action] of actions.entries()) {
      let result;
      times[index].push(await timed(async () => (result = await action())));
      if (typeof result === "function") await result();
      await sleep(PAUSE_MS);
    }
  }
  return times.map((series) => median(series.slice(warmUp)));
}

export function row(what, own, beside, figure, target, met) {
  console.log(`| ${what} | ${own} | ${beside} | ${figure} | ${target}${met ? "" : " **missed**"} |`);
}

const threeDigits = (value) => value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0);
export const duration = (time) => (time < 1000 ? `${threeDigits(time)} ms` : `${threeDigits(time / 1000)} s`);

export function ratioRow(what, own, name, other, limit) {
  const ratio = own / other;
  row(what, duration(own), `${name}: ${duration(other)}`, `${ratio.toFixed(2)}×`, `≤ ${limit}×`, ratio <= limit);
}

/** A field of /proc/PID/status, in MB. */
export const memoryOf = (pid, field = "VmRSS") =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1000;

export function treeOf(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))];
}

export const PIN = "4821-7730-9164";

/** Starts `paddock serve` on the loopback, with no authentication. */
export async function serve(world, ...options) {
  const child = world.start([process.execPath, PADDOCK, "serve", "--port", "0", ...options], {
    env: { PADDOCK_AUTH_MODE: "none", PADDOCK_OAUTH_ADMIN_PIN: PIN },
  });
  child.stderr.resume();
  return { pid: child.pid, url: /http\S+/.exec(String((await once(child.stdout, "data"))[0]))[0] };
}

/** Logs in to the console as its page does. */
export async function logIn(url) {
  const login = await fetch(`${url}/console/login`, { method: "POST", body: `pin=${PIN}`, redirect: "manual" });
  const Cookie = login.headers.get("Set-Cookie").split(";")[0];
  const page = await (await fetch(`${url}/console`, { headers: { Cookie } })).text();
  const headers = { Cookie, "X-CSRF-Token": /data-csrf="(.*?)"/.exec(page)[1] };
  async function invite() {
    const response = await fetch(`${url}/console/action`, { method: "POST", headers, body: '{"action":"invite"}' });
    return (await response.json()).url;
  }
  return { headers, invite };
}

/** Fills a folder with small files, 20 to a folder, each with its own content. */
export function makeFiles(top, files) {
  for (let index = 0; index < files; index++) {
    const folder = join(top, `package-${index % 50}`, `module-${index % (files / 20)}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file-${index}.js`), `export const value${index} = ${index};\n`.repeat(20));
  }
}

export async function makeRepository(world, files) {
  makeFiles(world.project, files);
  // git treats files as new as its index with suspicion, which would slow `git status`.
  await sleep(1100);
  await world.run([
    "sh",
    "-c",
    "git init -q && git add -A && git -c gc.auto=0 -c user.name=b -c user.email=b@example.com commit -qm tree",
  ]);
}
