// A copy of the checkout with Compose running in it, so that the developer's own .env, image and volumes are untouched.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { CHECKOUT } from "../host.mjs";

export const IMAGE = "paddock:check";
export const TARGET = process.env.PADDOCK_TARGET ?? "full";
export const PIN = randomBytes(8).toString("hex");
export const folder = mkdtempSync(join(tmpdir(), "paddock-compose-"));

const COPIED =
  /^(compose.*\.yaml|Dockerfile|\.dockerignore|docker|package.*\.json|tsconfig\.json|LICENSE|scripts|src)$/;

/** Runs a line as a person would type it there, and returns its output. Throws if it fails. */
export async function sh(line) {
  const env = { ...process.env, PADDOCK_IMAGE: IMAGE };
  const running = promisify(execFile)("bash", ["-euo", "pipefail", "-c", line], {
    cwd: folder,
    env,
    maxBuffer: 2 ** 26,
  });
  running.child.stdin.end();
  try {
    return (await running).stdout.trim();
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

export function setVariable(name, value) {
  const path = join(folder, ".env");
  const [text, line] = [readFileSync(path, "utf8"), new RegExp(`^${name}=.*`, "m")];
  if (!line.test(text)) throw new Error(`.env.example does not set ${name}.`);
  writeFileSync(path, text.replace(line, `${name}=${value}`));
}

export function copyCheckout() {
  for (const name of readdirSync(CHECKOUT).filter((entry) => COPIED.test(entry)))
    cpSync(join(CHECKOUT, name), join(folder, name), { recursive: true });
  cpSync(join(CHECKOUT, ".env.example"), join(folder, ".env"));
}

/** Starts the stack with these overrides, and waits until Paddock is healthy. */
export async function up({ overrides = [], flags = "", variables = "" } = {}) {
  const files = ["compose.yaml", ...overrides].map((file) => `-f ${file}`).join(" ");
  try {
    await sh(`${variables} docker compose ${files} up -d --wait ${flags}`);
  } catch (error) {
    throw new Error(`${error.message}\n${await sh("docker compose logs --tail 30")}`, { cause: error });
  }
}

export async function remove() {
  await sh("docker compose down --volumes --remove-orphans");
  // The containers' users own some of the files.
  await sh('docker run --rm --network none -v "$PWD:/copy" busybox:stable rm -rf /copy/workspaces /copy/agent');
  rmSync(folder, { recursive: true });
}
