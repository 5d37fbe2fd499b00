// A throwaway machine for one test: a HOME, a project, and a folder outside it.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  lstatSync,
  readlinkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer as createWebServer } from "node:http";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { removeTree } from "../../src/os/scratch.ts";

/** PADDOCK_TEST_BIN runs the tests on another build, to show that a new test fails on an older one. */
export const PADDOCK = process.env.PADDOCK_TEST_BIN ?? fileURLToPath(new URL("../../dist/paddock.js", import.meta.url));

/** Makes `paddock` start faster; see compiled.cjs. A start under a wrapper, which may hide that file, goes without. */
export const preloadFor = (under) =>
  process.env.PADDOCK_TEST_PRELOAD && under.length === 0 ? ["--require", process.env.PADDOCK_TEST_PRELOAD] : [];

export function put(path, content, mode?) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
  return path;
}

export const read = (path) => readFileSync(path, "utf8");
export const names = (folder) => readdirSync(folder).toSorted();

/** Removes a path as a cleaner would. A session may refill a folder meanwhile, which then stays. */
export function cleanAway(path) {
  try {
    rmSync(path, { recursive: true });
  } catch (error) {
    if (error.code !== "ENOTEMPTY") throw error;
  }
}

/** Not under /tmp by default: the sandbox hides the host's /tmp, which would make every "cannot read" pass. */
export function makeWorld({
  under = process.platform === "win32" ? tmpdir() : "/var/tmp",
  files = { "README.md": "# project\n" },
} = {}) {
  // Only the native one expands a short name of Windows, such as RUNNER~1.
  const root = realpathSync.native(mkdtempSync(join(under, "paddock-test-")));
  const [home, project, outside] = ["home", "project", "outside"].map((name) => join(root, name));
  for (const folder of [home, project, outside]) mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) put(join(project, name), content);
  put(join(home, ".gitconfig"), "[user]\n  name = Test\n  email = test@example.com\n[init]\n  defaultBranch = main\n");
  const env = {
    ...(process.env.PADDOCK_BACKENDS && { NODE_PATH: process.env.NODE_PATH ?? "" }),
    HOME: home,
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
    SHELL: "/bin/sh",
  };
  const cleanups = [];
  onTestFinished(async () => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
    rmSync(findLocations({ HOME: home }).runtime, { recursive: true, force: true });
    // On Windows a process that is still ending holds its folder.
    if (process.platform === "win32") rmSync(root, { recursive: true, force: true, maxRetries: 10 });
    else removeTree(root);
  });

  const world = {
    root,
    home,
    project,
    outside,
    env,
    cleanups,
    path: (...parts) => join(project, ...parts),

    /** Runs a script with no sandbox, and without blocking the servers of the test. */
    host: (script, options = {}) => finished(world.spawn("bash", ["-c", script], options), options.input),

    git(...args) {
      const result = spawnSync("git", args, { cwd: project, env, encoding: "utf8" });
      if (result.status !== 0) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
      return result.stdout;
    },

    commitAll() {
      world.git("init", "-q");
      world.git("add", "-A");
      world.git("commit", "-qm", "start");
    },

    spawn(program, args, { env: extra = {}, ...options } = {}) {
      const child = spawn(program, args, { cwd: project, ...options, env: { ...env, ...extra } });
      const exited = once(child, "exit");
      child.stdin?.on("error", () => {});
      cleanups.push(() => (child.kill(), exited));
      return child;
    },

    exec: ([program, ...args]) => finished(world.spawn(program, args)),

    /** `under` is a command line that wraps it. */
    paddock(args, { under = [], ...options } = {}) {
      const [program, ...rest] = [...under, process.execPath, ...preloadFor(under), PADDOCK, ...args];
      return world.spawn(program, rest, options);
    },
    run: (args, options = {}) => finished(world.paddock(args, options), options.input),

    /** Starts a server of the test's own. Returns its port, or its path. */
    async listen(server, path?) {
      const sockets = new Set();
      server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
      await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
      cleanups.push(() => (sockets.forEach((socket) => socket.destroy()), server.close()));
      return path ?? server.address().port;
    },

    /** An HTTP server on the host's loopback. `seen` collects its requests. */
    async webServer(respond = (request, response) => response.end(`served ${request.url}`)) {
      const seen = [];
      const server = createWebServer((request, response) => (seen.push(request), respond(request, response)));
      return { server, seen, port: await world.listen(server) };
    },

    sandbox: (args, options = {}) => world.run(["sandbox", ...args], options),

    greeter: (path?) =>
      world.listen(
        createServer((socket) => socket.end("hello from the host")),
        path,
      ),
  };
  return world;
}

export async function finished(child, input = "") {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  if (input !== null) child.stdin.end(input);
  const [code, signal] = await once(child, "close");
  return { code, signal, ...output };
}

/** A script that prints what a TCP port or Unix socket says, and fails if it cannot connect. */
export function dial(address) {
  const target = typeof address === "number" ? `${address}, "127.0.0.1"` : JSON.stringify(address);
  return `node -e 'require("net").connect(${target}).pipe(process.stdout)'`;
}

let sleepsMarked = 0;

/** A `sleep` whose argument no other process has. The count parts two that are marked in one microsecond. */
export function markedSleep() {
  const seconds = `600.${process.pid}${Math.floor(performance.now() * 1000)}${sleepsMarked++}`;
  return { script: `sleep ${seconds}`, running: () => processesWith(`sleep\0${seconds}\0`).length };
}

export function processesWith(text) {
  return readdirSync("/proc")
    .filter((pid) => {
      try {
        return /^\d+$/.test(pid) && read(`/proc/${pid}/cmdline`).includes(text);
      } catch {
        return false;
      }
    })
    .map(Number);
}

/** The processes below `pid`, however deep. */
export function descendantsOf(pid) {
  const file = `/proc/${pid}/task/${pid}/children`;
  const children = existsSync(file) ? read(file).split(" ").filter(Boolean).map(Number) : [];
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

export function isAlive(pid) {
  try {
    return !/^\d+ \(.*\) Z/.test(read(`/proc/${pid}/stat`));
  } catch {
    return false;
  }
}

export const SEEDED = { seed: 20_260_101 };
export const WORKSPACE = ["-c", "sandbox.profile=workspace"];

/** Every name below a folder, with its mode and its bytes or target. */
export function treeOf(folder, below = "") {
  return readdirSync(Buffer.from(join(folder, below), "latin1"), "latin1")
    .toSorted()
    .flatMap((name) => {
      const path = Buffer.from(join(folder, below, name), "latin1");
      const stats = lstatSync(path);
      const content = stats.isFile()
        ? readFileSync(path, "latin1")
        : stats.isSymbolicLink()
          ? `-> ${readlinkSync(path)}`
          : "/";
      return [
        [join(below, name), stats.mode.toString(8), content],
        ...(stats.isDirectory() ? treeOf(folder, join(below, name)) : []),
      ];
    });
}

/** Runs what follows where no user namespace can be made, as in a default container. */
export const WITHOUT_NAMESPACES = [
  "bwrap",
  "--unshare-user",
  "--disable-userns",
  "--die-with-parent",
  "--dev-bind",
  "/",
  "/",
];
export const LANDLOCK = [
  "-c",
  "sandbox.backend=landlock",
  "-c",
  "sandbox.accept_gaps=[protected_paths,file_metadata,shared_loopback]",
];

export async function makeCertificate(world, name = "localhost") {
  const [keyFile, certFile] = ["key.pem", "cert.pem"].map((name) => join(world.outside, name));
  await world.host(
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${keyFile} -out ${certFile} -subj /CN=${name} -addext subjectAltName=DNS:${name}`,
  );
  return { keyFile, certFile, key: read(keyFile), cert: read(certFile) };
}
