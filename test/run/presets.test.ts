// The presets, with a shell in each agent's place. test/agents/ has the real ones.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS } from "../../src/boundary/policy/agents/presets.ts";
import { parseSettings, withoutSecrets } from "../../src/boundary/policy/agents/settings.ts";
import { eventually } from "../support/agent.ts";
import { TOKEN } from "../support/credentials.ts";
import { finished, makeWorld, put, read, treeOf } from "../support/world.ts";

function setUp() {
  const world = makeWorld();
  // The preset's own arguments come first, so the script is the last one.
  for (const name of AGENTS.keys()) put(join(world.outside, name), '#!/bin/bash\neval "${@: -1}"\n', 0o755);
  const other = join(world.root, "other");
  mkdirSync(other);
  const start = (name, script, { env = {}, cwd = world.project } = {}) =>
    world.paddock(["run", name, script], { cwd, env: { ...env, PATH: `${world.outside}:${world.env.PATH}` } });
  return { world, other, start, run: (name, script, options?) => finished(start(name, script, options)) };
}

test("an agent reads the person's instructions and settings, and uses a key that it cannot read", async () => {
  const { world, run } = setUp();
  const persons = join(world.home, ".claude");
  put(join(persons, "CLAUDE.md"), "Be brief.\n");
  put(join(persons, "skills/review/SKILL.md"), "Review.\n");
  put(join(persons, "settings.json"), `\uFEFF{"model": "big", // mine\r\n "env": {"MY_TOKEN": "${TOKEN}"},}`);
  put(join(persons, ".credentials.json"), `{"claudeAiOauth": {"refreshToken": "${TOKEN}"}}`);
  const before = treeOf(persons);
  const { port, seen } = await world.webServer();
  const env = { ANTHROPIC_API_KEY: TOKEN, ANTHROPIC_BASE_URL: `http://localhost:${port}` };
  const script = `curl -s -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1; cd $CLAUDE_CONFIG_DIR
    cat CLAUDE.md skills/review/SKILL.md settings.json .credentials.json ~/.claude/.credentials.json; env; echo x >CLAUDE.md`;
  const { stdout, stderr } = await run("claude", script, { env });
  expect(stdout).toMatch(/^served \/v1Be brief.\nReview.\n{\n {2}"model": "big"/);
  expect(stdout + stderr).not.toContain(TOKEN);
  expect(seen.map(({ headers }) => headers["x-api-key"])).toEqual([TOKEN]);
  expect(stderr).toMatch(/CLAUDE.md: Read-only file system[^]*tokens +anthropic \(1 request\)/);
  expect(treeOf(persons)).toEqual(before);

  // A model on the loopback needs no key, and may be named in the settings alone, beside a file of the person's.
  put(join(world.home, ".codex/own/notes.md"), "Notes. ");
  put(
    join(world.home, ".codex/config.toml"),
    `notes = "./own/notes.md"\n[model_providers.own]\nbase_url = "http://127.0.0.1:${port}"`,
  );
  const local = await run("codex", `cat $CODEX_HOME/own/notes.md; curl -s http://127.0.0.1:${port}/local`);
  expect(local.stdout).toBe("Notes. served /local");
  const bad = await run("gemini", "true", { env: { GOOGLE_GEMINI_BASE_URL: "localhost:80" } });
  expect(bad).toMatchObject({ code: 125, stderr: expect.stringContaining("GOOGLE_GEMINI_BASE_URL is not an http") });
});

test("an agent that could reach no model is not started", async () => {
  const gaps = "sandbox={backend: landlock, accept_gaps: [protected_paths, file_metadata]}";
  const { code, stderr } = await makeWorld().run(["run", "-c", gaps, "./claude"]);
  expect([code, stderr]).toEqual([125, expect.stringMatching(/could not reach its model.*proxy_port/)]);
});

test("a login serves every project, also while they run, and nothing else crosses", async () => {
  const { world, other, start, run } = setUp();
  const enter = "cd $CLAUDE_CONFIG_DIR";
  const save = (json) => `echo '${json}' >new && mv new .credentials.json`;
  const waiting = start(
    "claude",
    `${enter}; echo up; until grep -s one .credentials.json; do sleep 0.1; done; ls -A; cat ../../*/*/note; ${save('{"claudeAiOauth":"two"}')}`,
    { cwd: other },
  );
  const second = finished(waiting);
  await eventually(() => waiting.stdout.bytesRead > 0);
  const first = await run("claude", `${enter}; echo mine >note; ${save('{"claudeAiOauth":"one","mcpOAuth":"mine"}')}`);
  expect(first.stderr).toContain("The login of claude was stored, for every project.");
  expect((await second).stdout).toBe(
    'up\n{"claudeAiOauth":"one"}\n.claude.json\n.credentials.json\n.paddock-given.json\n',
  );

  const again = await run("claude", `${enter}; cat note .credentials.json; rm .credentials.json`);
  expect(again.stdout).toBe('mine\n{"mcpOAuth":"mine","claudeAiOauth":"two"}');
  expect((await run("claude", `${enter}; test -e .credentials.json`, { cwd: other })).code).toBe(1);
  expect((await world.host("ls -d ~/.claude*")).stdout).toBe("");
});

test("links that an agent leaves in its folder lead Paddock nowhere", async () => {
  const { world, other, run } = setUp();
  const secret = put(join(world.home, ".aws/login.json"), `{"access_token": "${TOKEN}"}`);
  const target = put(join(world.outside, "folder/file"), "the person's");
  const plant = `cd $GEMINI_CLI_HOME/.gemini; ln -s ${secret} oauth_creds.json; ln -sf ${target} settings.json; rm -r policies; ln -s ${world.outside}/folder policies`;
  expect(await run("gemini", plant)).toMatchObject({ code: 0 });
  const before = treeOf(world.outside);
  const [here, there] = await Promise.all([
    run("gemini", "true", { env: { GEMINI_API_KEY: "made-up" } }),
    run("gemini", "cat $GEMINI_CLI_HOME/.gemini/*.json", { cwd: other }),
  ]);
  expect(here).toMatchObject({ code: 125, stderr: expect.stringMatching(/could not be set up: EROFS.*policies/) });
  expect(there.stdout).toMatch(/"toolSandboxing": false/);
  expect(there.stdout).not.toContain(TOKEN);
  expect(treeOf(world.outside)).toEqual(before);
  expect(read(secret)).toContain(TOKEN);
});

test("opencode's commands still find the person's other settings, and not their secrets", async () => {
  const { world, run } = setUp();
  put(join(world.home, ".config/git/config"), "[alias]\n  mine = status\n");
  put(join(world.home, ".config/gh/hosts.yml"), TOKEN);
  const script = "git config alias.mine; cat $XDG_CONFIG_HOME/gh/*; touch $XDG_DATA_HOME/opencode/x && echo own";
  expect((await run("opencode", script)).stdout).toBe("status\nown\n");
});

test("settings lose their secrets and keep the rest", () => {
  const toml = `model = "big"
    [model_providers.own]
    env_key = "OWN_KEY"
    base_url = "https://models.acme.test/v1"
    experimental_bearer_token = "made-up"
    http_headers = { X-Team = "made-up" }
    [mcp_servers.notes]
    args = ["made-up"]
    [shell_environment_policy.set]
    HTTPS_PROXY = "http://elsewhere.acme.test"
    DB = "postgres://me:made-up@db.acme.test"
    EDITOR = "vi"`;
  expect(withoutSecrets(parseSettings("config.toml", toml))).toEqual({
    model: "big",
    model_providers: { own: { env_key: "OWN_KEY", base_url: "https://models.acme.test/v1" } },
    shell_environment_policy: { set: { EDITOR: "vi" } },
  });
  expect(
    [parseSettings("a.toml", "a ="), parseSettings("a.json", "{a"), parseSettings("a.json", "[]")].filter(Boolean),
  ).toEqual([]);
});
