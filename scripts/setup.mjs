// Makes a checkout ready: dependencies, the build, and the system packages that the sandbox needs.
// It runs before anything is installed, so it uses Node alone.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline/promises";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const SANDBOX_PROGRAMS = { bwrap: "bubblewrap", nsenter: "util-linux" };
// The tests drive real tools through the sandbox.
const TEST_PROGRAMS = {
  git: "git",
  "git-lfs": "git-lfs",
  gpg: "gnupg",
  ssh: "openssh-client",
  curl: "curl",
  python3: "python3",
  pip3: "python3-pip",
  gcc: "gcc",
  gdb: "gdb",
  openssl: "openssl",
  nginx: "nginx",
  gh: "gh",
  javac: "default-jdk-headless",
  tmux: "tmux",
  "chromium chromium-browser google-chrome": "chromium",
};
// Only Debian packages it.
if (existsSync("/etc/os-release") && /^ID=debian$/m.test(readFileSync("/etc/os-release", "utf8")))
  TEST_PROGRAMS["chromium-headless-shell"] = "chromium-headless-shell";
// What Chromium recommends includes a printing system and a notification daemon. The tests need only these.
const RECOMMENDED = "ca-certificates fonts-liberation less libc6-dev patch procps";
const APT_OPTIONS = process.argv.includes("--tests") ? ` --no-install-recommends ${RECOMMENDED}` : "";
// These are the names on Debian and Ubuntu.
const WINE_PROGRAMS = { wine: "wine", "x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64" };
const INSTALLERS = [
  ["apt-get", `apt-get update -qq && apt-get install -y${APT_OPTIONS}`],
  ["dnf", "dnf install -y"],
  ["pacman", "pacman -S --needed --noconfirm"],
  ["zypper", "zypper --non-interactive install"],
  ["apk", "apk add"],
];

const onPath = (name) =>
  [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"].some((folder) => existsSync(join(folder, name)));
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function fail(message) {
  console.error(`paddock: ${message}`);
  process.exit(1);
}

// Output goes to stderr: stdout may be the session's, or the report of `npm pack`.
function run(line) {
  if (spawnSync(line, { shell: true, stdio: ["inherit", 2, 2] }).status !== 0) fail(`this step failed: ${line}`);
}

async function agrees(question) {
  if (!process.stdin.isTTY) return false;
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await prompt.question(`${question} [y/N] `);
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

async function installPrograms(programs) {
  const missing = Object.entries(programs).flatMap(([program, name]) =>
    program.split(" ").some(onPath) ? [] : [name],
  );
  if (missing.length === 0) return;
  const names = missing.join(" ");
  const installer = INSTALLERS.find(([program]) => onPath(program));
  if (!installer) fail(`install these with your package manager, then try again: ${names}`);
  const line = `${installer[1]} ${names}`;
  const withSudo = `sudo sh -c '${line}'`;
  if (process.getuid() === 0) run(line);
  else if (await agrees(`Paddock needs ${names}. Run \`${withSudo}\`?`)) run(withSudo);
  else fail(`${names} must be installed first. Run:\n\n  ${withSudo}\n`);
}

// Some libraries come only as ES modules, and these are the versions whose `require` can load one.
if (!process.features.require_module) fail(`Node 20.19, or 22.12 or later, is needed; this is ${process.version}`);

if (process.platform === "linux" && !process.argv.includes("--build-only")) {
  await installPrograms({ ...SANDBOX_PROGRAMS, ...(process.argv.includes("--tests") ? TEST_PROGRAMS : {}) });
}
if (process.argv.includes("--programs-only")) process.exit();

if (process.platform === "linux" && process.argv.includes("--wine")) await installPrograms(WINE_PROGRAMS);

// The flags undo what `npm install -g` passes down to `prepare`.
if (
  !existsSync("node_modules/rolldown") ||
  modified("package-lock.json") > modified("node_modules/.package-lock.json")
) {
  run("npm ci --global=false --prefix . --include=dev --ignore-scripts --dry-run=false --no-audit --no-fund");
}

const sources = readdirSync("src", { recursive: true }).map((name) => join("src", name));
const inputs = [
  "src",
  ...sources,
  "package.json",
  "package-lock.json",
  "scripts/build.mjs",
  "scripts/bundled-packages.mjs",
];
if (inputs.some((path) => modified(path) >= modified("dist/THIRD-PARTY-NOTICES.txt"))) run("node scripts/build.mjs");
