import { chmodSync, existsSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Guard } from "../../src/confined/files/guard.ts";
import { findLocations } from "../../src/os/locations.ts";
import { openSession } from "../support/agent.ts";
import { replyTo, undo } from "../support/history.ts";
import { LANDLOCK, makeWorld, put, read } from "../support/world.ts";

const CONFIG = ".agents/paddock/config.yaml";
const envFile = (port) => `\uFEFFPORT=${port}\r\nTOKEN=PLANTED-${port}\r\nDB=postgres://app:PLANTED@db/app\r\n`;
const shownFile = (port) => `PORT=${port}\nTOKEN=masked-by-paddock\nDB=postgres://app:masked-by-paddock@db/app\n`;

function allIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return paths.map((path) => (statSync(path).isFile() ? read(path) : "")).join("\n");
}

test("an untrusted project's masks keep secrets from commands, tools and the history", async () => {
  const world = makeWorld({
    files: {
      [CONFIG]:
        'sandbox: {filesystem: {mask: ["**/.env*", later, ~/.ssh/config, ~/.config/paddock/own], deny: [vault]}}',
      ".env.example": "# Copy this.\r\nPORT=3000\r\nTOKEN=your-token-here\r\n",
      ".gitignore": "*\n!.env.example\n",
    },
  });
  chmodSync(world.path(".env.example"), 0o755);
  world.commitAll();
  put(world.path(".env"), envFile(1));
  put(world.path(".env.wide"), Buffer.from(envFile(1), "utf16le"));
  put(world.path(".env.large"), envFile(1).repeat(5000));
  put(world.path("py/.env/bin/activate"), "x9Kq2LmZ7p\n");
  symlinkSync(put(world.path("shared/values"), envFile(2)), world.path(".env.link"));
  const hidden = [world.path("vault/.env"), join(world.home, ".ssh/config"), join(world.home, ".config/paddock/own")];
  for (const path of hidden) put(path, "NAME=PLANTED\n");
  const readAll = `cat .env .env.link .env.wide .env.large ${hidden.join(" ")}`;
  expect(await world.host(`${readAll} > /dev/null && touch .env`)).toMatchObject({ code: 0 });

  const { agent, screen } = await openSession(world);
  const all = await agent.sh(readAll);
  expect(all.stdout).toBe(shownFile(1) + shownFile(2));
  expect(all.hint).toContain("no masked copy can be shown");
  const loaded = await agent.sh("set -a; . ./.env; printenv PORT; git status --short; cat py/.env/bin/activate");
  expect(loaded).toMatchObject({ stdout: "1\nx9Kq2LmZ7p\n", stderr: "" });
  expect(await agent.text("read_file", { path: ".env" })).toContain(shownFile(1).trim());
  expect(await agent.text("search_text", { pattern: "^TOKEN", include_ignored: true })).toContain(
    ".env:2:TOKEN=masked",
  );

  const blocked = await agent.sh("echo A=1 >> .env; rm .env; echo A=1 > later");
  expect(blocked.denied).toEqual([".env", "later"].map((name) => ({ kind: "write", target: world.path(name) })));
  expect(blocked.hint).toContain("the configuration masks");
  for (const [name, input] of [
    ["write_file", { path: ".env", content: "" }],
    ["write_file", { path: ".env.new", content: "" }],
    ["read_file", { path: ".env.wide" }],
    ["request_access", { reason: "why", read: [".env"] }],
    ["request_access", { reason: "why", write: [".env.link"] }],
  ])
    expect((await agent.call(name, input)).error.message).toContain("the configuration masks");

  // The person saves in place, by rename and under a new name, while a job runs.
  const waiting = "echo up; until grep -qs masked .env.new; do sleep 0.02; done; cat .env.new; sleep 60";
  const { job_id } = await agent.call("start_command", { shell: waiting });
  await screen.next("command_output", (event) => event.job_id === job_id);
  put(world.path(".env"), envFile(3));
  expect((await agent.sh("cat .env")).stdout).toBe(shownFile(3));
  renameSync(put(join(world.outside, "draft"), envFile(4)), world.path(".env"));
  expect(await agent.text("read_file", { path: ".env" })).toContain(shownFile(4).trim());
  renameSync(put(join(world.outside, "draft"), envFile(5)), world.path(".env.new"));
  expect((await agent.call("poll_job", { job_id, until: "PORT=5" })).matched).toBeTruthy();
  await agent.call("stop_job", { job_id });

  // A folder with a masked name is writable, and has a history.
  const removal = await agent.sh("cat .env; rm -r py/.env; echo VISIBLE > notes");
  expect([removal.stdout, removal.changed.join()]).toEqual([shownFile(4), expect.stringContaining("py/.env")]);
  await replyTo(screen, "/diff");
  const stored = ["sessions", "history"].map((name) => allIn(join(findLocations(world.env).state, name)));
  for (const text of [JSON.stringify(screen.events), ...stored])
    expect([text.includes("VISIBLE"), text.includes("PLANTED")]).toEqual([true, false]);
  expect(JSON.stringify(screen.ofType("notice"))).not.toMatch(/can read|not trusted/);

  await undo(screen, `/undo ${screen.ofType("files_changed").length}`);
  const after = [".env", ".env.new", "shared/values", "py/.env/bin/activate"].map((name) => read(world.path(name)));
  expect(after).toEqual([envFile(4), envFile(5), envFile(2), "x9Kq2LmZ7p\n"]);
  expect(["notes", "later"].filter((name) => existsSync(world.path(name)))).toEqual([]);
});

test("`paddock sandbox` masks too, Landlock hides, and `config resolve` shows it", async () => {
  const world = makeWorld({
    files: { [CONFIG]: "sandbox: {filesystem: {mask: [.env, src]}}", ".env": envFile(1), "src/a": "" },
  });
  const [mounted, landlocked, resolved] = await Promise.all([
    world.sandbox(["--", "cat", ".env"]),
    world.sandbox([...LANDLOCK, "--", "cat", ".env"]),
    world.run(["config", "resolve"]),
  ]);
  expect(mounted.stdout).toBe(shownFile(1));
  expect(landlocked).toMatchObject({ stdout: "", stderr: expect.stringContaining(".env: Permission denied") });
  expect(resolved.stdout).toMatch(/^mask +\S+\/\.env +# config$/m);
  expect(resolved.stderr).toContain("src is a folder");
});

test("the file tools refuse a masked file on which no copy is mounted", () => {
  const world = makeWorld({ files: { ".env": envFile(1), ".env.new": envFile(1), other: envFile(1) } });
  const guard = new Guard({
    rules: [{ path: world.path(".env"), kind: "file", access: "read_only", reason: "mask", redacted: shownFile(1) }],
    home: world.home,
    profile: "agent",
    denyGlobs: [],
    masks: [{ base: world.project, parts: [".env*"] }],
  });
  expect([".env", ".env.new", "other"].filter((name) => guard.allows("read", world.path(name)))).toEqual(["other"]);
});

test("a session warns of each tracked file that a mask changes, and advises no mask for one", async () => {
  const files = { "tests/.env.test": envFile(1), ".env.example": "PORT=3000\n", ".gitignore": ".env\n" };
  const world = makeWorld({ files });
  world.commitAll();
  async function warningsWith(args) {
    const { screen, agent } = await openSession(world, args);
    await agent.sh("true");
    return screen.ofType("notice").flatMap(({ level, text }) => (level === "warning" ? text : []));
  }
  expect(await warningsWith([])).toEqual([expect.stringMatching(/^The agent can read tests\/.env.test. git tracks/)]);
  put(world.path(".env"), envFile(2));
  expect(await warningsWith(["-c", 'sandbox.filesystem.mask=["**/.env*"]'])).toEqual([
    expect.stringMatching(/^git tracks tests\/.env.test, which a mask changes/),
  ]);
});
