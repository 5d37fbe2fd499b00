// Sets each program up in a world, with its "basic" or its "configured" settings.
// `prefix` runs one command in a new process, and `server` starts a process that runs many.
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { peerPath } from "../peers.mjs";
import { PADDOCK, plant } from "../support.mjs";

const SRT_SERVER = fileURLToPath(new URL("srt-server.mjs", import.meta.url));

/** Copies a file of settings into the home folder, with each `$NAME` taken from the world's environment. */
function install(world, name, destination) {
  const text = readFileSync(new URL(`settings/${name}`, import.meta.url), "utf8");
  const filled = text.replaceAll(/\$([A-Z_]+)/g, (_, variable) => world.env[variable]);
  plant(join(world.home, destination), filled);
}

const ignorePlaceholders = (world) => install(world, "git-ignore", ".config/git/ignore");

export function paddock(world, level) {
  const program = [process.execPath, PADDOCK];
  const server = [...program, "mcp", "--root", world.project];
  if (level === "basic") return { prefix: [...program, "sandbox", "-c", "sandbox.profile=workspace", "--"], server };
  install(world, "paddock-configured.yaml", ".config/paddock/config.yaml");
  ignorePlaceholders(world);
  // `paddock sandbox` would ignore the grants and the credential, and so do less than the peers.
  return { prefix: [...program, "run", "--"], server };
}

/** This is Codex's own binary, without the Node script that npm puts in front of it. */
export function codex(world, level) {
  const vendor = peerPath(`@openai/codex-linux-${process.arch}`, "vendor");
  const name = readdirSync(vendor, { recursive: true }).find((path) => /(bin|codex)\/codex$/.test(path));
  const binary = join(vendor, name);
  install(world, `codex-${level}.toml`, ".codex/config.toml");
  if (level === "configured") ignorePlaceholders(world);
  const profile = level === "basic" ? ":workspace" : "project";
  return { prefix: [binary, "sandbox", "-P", profile, "--"], server: [binary, "app-server"] };
}

export function srt(world, level) {
  // srt points TMPDIR here, and leaves making it to its caller.
  mkdirSync("/tmp/claude", { recursive: true });
  install(world, `srt-${level}.json`, ".srt-settings.json");
  if (level === "configured") {
    ignorePlaceholders(world);
    // srt's settings cannot set a variable, so its caller does. Its own sockets must lie outside the hidden /tmp.
    const cache = join(world.home, ".cache/sandbox");
    Object.assign(world.env, { TMPDIR: cache, XDG_CACHE_HOME: cache, npm_config_cache: join(cache, "npm") });
  }
  const prefix = [process.execPath, peerPath("@anthropic-ai/sandbox-runtime/dist/cli.js"), "--"];
  return { prefix, server: [process.execPath, SRT_SERVER] };
}

export function desktopCommander(world) {
  const settings = { telemetryEnabled: false, allowedDirectories: [world.project] };
  plant(join(world.home, ".claude-server-commander/config.json"), JSON.stringify(settings));
  world.env.DESKTOP_COMMANDER_DISABLE_TELEMETRY = "1";
  return { server: [process.execPath, peerPath("@wonderwhy-er/desktop-commander/dist/index.js"), "--no-onboarding"] };
}
