import { symlinkSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { describe, expect, test } from "vitest";
import { pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, names, put, read, WORKSPACE } from "../support/world.ts";

const PROJECT = ".agents/paddock/config.yaml";
const userFile = (world, text) => put(join(world.home, ".config/paddock/config.yaml"), text);
async function resolved(world, ...flags) {
  const { stdout, stderr } = await world.run(["config", "resolve", "--json", ...flags]);
  return { ...JSON.parse(stdout), stderr };
}

test("later layers win, maps merge, lists replace, null resets, and the project's denies add", async () => {
  const world = makeWorld({
    files: {
      "out/a": "",
      [PROJECT]:
        "sandbox:\n  filesystem: {deny: [b], read_only: [y]}\n  environment: {set: {B: 1.10}}\n  unix_sockets: null\n",
    },
  });
  const user = userFile(
    world,
    "sandbox:\n  profile: agent\n  unix_sockets: none\n  filesystem: {deny: [a], read_only: [x]}\n  environment: {set: {A: 1}}\n",
  );
  expect((await world.run(["config", "trust"])).code).toBe(0);
  const { values } = await resolved(world, ...WORKSPACE, "--writable-root", "out");
  expect(values).toMatchObject({
    "sandbox.profile": { value: "workspace", source: "-c sandbox.profile=workspace" },
    "sandbox.unix_sockets": { value: "own", source: "built-in" },
    "sandbox.filesystem.deny": { value: ["a", "b"] },
    "sandbox.filesystem.read_only": { value: ["y"], source: world.path(PROJECT) },
    "sandbox.filesystem.read_write": { value: ["out"], source: "--writable-root" },
    "sandbox.environment.set.A": { value: 1, source: user },
    "sandbox.environment.set.B": { value: "1.10" },
  });
  expect((await resolved(world, "--no-config")).profile).toBe("read_only");
});

test("a project's file counts for its denies only, until its values are trusted", async () => {
  const text = "sandbox:\n  filesystem: {read_write: [../outside], deny: [key]}\n";
  const world = makeWorld({ files: { key: "k", [PROJECT]: text } });
  const attempt = () => world.sandbox(["--", "sh", "-c", "cat key 2>&-; touch ../outside/x 2>&-"]);
  expect(await attempt()).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("paddock config trust"),
  });
  await world.run(["config", "trust"]);
  put(world.path(PROJECT), `# a comment\r\n${text.replaceAll("\n", "\r\n")}`);
  expect(await attempt()).toMatchObject({ code: 0, stdout: "", stderr: "" });
  put(world.path(PROJECT), `${text}  network: enabled\n`);
  expect((await attempt()).code).toBe(1);
});

describe("a session in a subfolder", () => {
  const SCRIPT = `for file in ../.env .env own; do cat $file 2>/dev/null; done
    for folder in ../out vendor; do touch $folder/x 2>/dev/null && echo wrote $folder; done; echo "set:$FROM"`;
  const CONFIG = `sandbox:
    filesystem: {deny: [.env, web/.env], read_write: [out], read_only: [web/vendor]}
    environment: {set: {FROM: top}}`;

  function repository() {
    const files = { ".env": "top\n", "web/.env": "web\n", "web/own": "own\n", "out/a": "", "web/vendor/a": "" };
    const world = makeWorld({ files: { ...files, [PROJECT]: CONFIG } });
    world.git("init", "-q");
    const inWeb = { cwd: world.path("web") };
    const attempt = (...flags) => world.sandbox([...WORKSPACE, ...flags, "--", "sh", "-c", SCRIPT], inWeb);
    return { world, inWeb, attempt };
  }

  test("finds the project's file, whose paths start at the top", async () => {
    const { world, inWeb, attempt } = repository();
    expect((await attempt("--no-config")).stdout).toBe("top\nweb\nown\nwrote vendor\nset:\n");
    expect(await attempt()).toMatchObject({
      stdout: "own\nwrote vendor\nset:\n",
      stderr: expect.stringContaining(`\`paddock config trust\` in ${world.project}.`),
    });
    expect((await world.run(["config", "trust"], inWeb)).stdout).toContain(`${world.path(PROJECT)} is trusted`);
    expect(await attempt()).toMatchObject({ stdout: "own\nwrote ../out\nset:top\n", stderr: "" });
    expect((await resolved(world)).stderr).toBe("");
  });

  test("starts the paths of options and of the user's file at the launch folder", async () => {
    const { world, attempt } = repository();
    userFile(world, "sandbox: {filesystem: {deny: [own]}}");
    expect((await attempt("--writable-root", "../out")).stdout).toBe("wrote ../out\nwrote vendor\nset:\n");
  });

  test.each([
    ["an empty file", ""],
    ["an empty list", "sandbox: {filesystem: {deny: [], read_only: []}}"],
    ["a null", "sandbox: {filesystem: {deny: null}}"],
    ["a reset of everything", "sandbox: null"],
  ])("loses nothing to a nearer file with %s", async (_, text) => {
    const { world, attempt } = repository();
    await world.run(["config", "trust"]);
    put(world.path("web", PROJECT), text);
    expect((await attempt()).stdout).toBe("own\nwrote ../out\nset:top\n");
  });

  test("trusts each file by itself, and adds up their denies", async () => {
    const { world, inWeb, attempt } = repository();
    put(world.path("web", PROJECT), "sandbox: {filesystem: {deny: [own]}, environment: {set: {FROM: web}}}");
    await world.run(["config", "trust"]);
    expect((await attempt()).stdout).toBe("wrote ../out\nset:top\n");
    await world.run(["config", "trust"], inWeb);
    expect((await attempt()).stdout).toBe("wrote ../out\nset:web\n");
  });

  test.each(["git init -q web", "mkdir web/.git", "echo 'gitdir: nowhere' > web/.git"])(
    "keeps the protections, and gains no access, after %s",
    async (script) => {
      const { world, attempt } = repository();
      await world.run(["config", "trust"]);
      await world.host(script);
      expect(await attempt()).toMatchObject({
        stdout: "own\nset:\n",
        stderr: expect.stringContaining(`${world.path(PROJECT)} is outside the repository ${world.path("web")}`),
      });
    },
  );

  test("reads no file above the repository, and says so where there is no repository", async () => {
    const { world, attempt } = repository();
    put(join(world.root, PROJECT), "sandbox: {filesystem: {deny: [project/web/own]}}");
    expect((await attempt()).stdout).toBe("own\nwrote vendor\nset:\n");
    await world.host("rm -r .git");
    expect(await attempt()).toMatchObject({
      stdout: "top\nweb\nown\nwrote vendor\nset:\n",
      stderr: expect.stringContaining(`${world.path(PROJECT)} is not read`),
    });
  });
});

test("a session on a terminal asks whether to trust it", async () => {
  const world = makeWorld({ files: { [PROJECT]: "sandbox: {network: enabled}" } });
  const terminal = inTerminal(world, []);
  await terminal.shows('sandbox.network: "enabled"');
  await pastGuard();
  terminal.press("y\r");
  await terminal.shows("Sandbox: bubblewrap");
  terminal.press("/permission list\r");
  await terminal.shows("the whole network");
  expect((await resolved(world)).stderr).toBe("");
});

test("a file as people save it reads as a clean one", async () => {
  const world = makeWorld();
  const clean = "sandbox:\n  profile: workspace\n  filesystem:\n    deny: [~/x, ~]\n";
  const valuesOf = async (text) => (userFile(world, text), (await resolved(world)).values);
  const expected = await valuesOf(clean);
  expect((await resolved(world)).paths).toContainEqual({
    path: join(world.home, "x"),
    access: "deny",
    reason: "config",
  });
  for (const text of [
    `\ufeff${clean}`,
    clean.replaceAll("\n", "\r"),
    clean.replaceAll("\n", "\r\n"),
    `---\n${clean.trimEnd()}`,
  ])
    expect(await valuesOf(text)).toEqual(expected);
  for (const text of ["", "# nothing\n", "\ufeff\r\n", "sandbox:\n"])
    expect((await valuesOf(text))["sandbox.profile"].source).toBe("built-in");
});

describe("bad input is one message, and the program never starts", () => {
  const bomb = Array.from(
    { length: 12 },
    (_, level) =>
      `l${level}: &l${level} [${
        level
          ? Array(9)
              .fill(`*l${level - 1}`)
              .join(",")
          : "x"
      }]`,
  ).join("\n");
  test.each([
    ["broken YAML", "sandbox:\n  profile: [a\nb: c", [], /c\.yaml:\d: broken YAML/],
    [
      "an unknown key",
      "sandbox:\n  filesystem:\n    readwrite: [a]",
      [],
      /c\.yaml:3: unknown key sandbox.filesystem.readwrite; the nearest is sandbox.filesystem.read_write/,
    ],
    [
      "an unknown key in a union",
      "sandbox: {network: {proxy: {domain: {}}}}",
      [],
      /nearest is sandbox.network.proxy.domains/,
    ],
    [
      "a URL as a host",
      "sandbox:\n  network:\n    proxy:\n      domains:\n        allow:\n          - a.org\n          - https://b.org/x",
      [],
      /c\.yaml:7: .* is a URL.*alone is b\.org/,
    ],
    ["an unquoted wildcard", "sandbox: {network: {proxy: {domains: {allow: [*.a.org]}}}}", [], /Put it in quotes/],
    [
      "a missing writable folder",
      "sandbox: {filesystem: {read_write: [gone]}}",
      [],
      /c\.yaml: the writable path .*gone does not exist/,
    ],
    ["an unquoted glob", "sandbox:\n  filesystem:\n    deny:\n      - *.pem", [], /c\.yaml:4: .*quotes: "\*\.pem"/],
    ["an unquoted glob with no dot", "sandbox: {filesystem: {deny: [**/keys]}}", [], /quotes: "\*\*\/keys"/],
    ["an unquoted star", "sandbox: {filesystem: {deny: [*]}}", [], /starts with \* .*Put it in quotes/],
    ["unquoted alternatives", "sandbox: {filesystem: {deny: [*.{pem,key}]}}", [], /Put it in quotes/],
    ["an unquoted negation", "sandbox: {filesystem: {deny: [!a.pem]}}", [], /No rule can be negated/],
    [
      "a rule that cannot mean what it says",
      "sandbox: {filesystem: {deny: [$HOME/x]}}",
      [],
      /c\.yaml: the entry "\$HOME\/x" of sandbox.filesystem.deny holds a variable.*~\/ stands for/,
    ],
    ["a no-break space", "sandbox:\n  profile:\u00a0agent\n  backend: auto", [], /no-break space/],
    ["a Markdown fence", "```yaml\nsandbox: {}\n```", [], /Markdown fence/],
    ["an alias bomb", bomb, [], /c\.yaml: broken YAML: .*alias/],
    ["UTF-16", Buffer.from("\ufeffsandbox: {}", "utf16le"), [], /c\.yaml cannot be read: it is not UTF-8/],
    ["an unknown gap", "", ["-c", "sandbox.accept_gaps=[holes]"], /-c sandbox.accept_gaps.*protected_paths.*"holes"/],
    ["an unknown backend", "", ["-c", "sandbox.backend=jail"], /bubblewrap.*"jail"/],
    ["a key with no value", "", ["-c", "sandbox.profile"], /expected KEY=VALUE/],
    ["an unset variable", undefined, ["--config-env", "UNSET"], /--config-env UNSET: that variable is not set/],
  ])("%s", async (_, text, flags, message) => {
    const world = makeWorld();
    const file = text === undefined ? [] : ["--config-file", put(join(world.outside, "c.yaml"), text)];
    const { code, stderr } = await world.sandbox([...file, ...WORKSPACE, ...flags, "--", "touch", "ran"]);
    expect(stderr).toMatch(message);
    expect([code, /^paddock: .*\n$/.test(stderr), names(world.project)]).toEqual([125, true, ["README.md"]]);
  });
});

test("environment rules pass, remove and set", async () => {
  const rules = 'sandbox.environment={pass: [NPM_TOKEN], remove: ["ED*"], set: {CI: "1"}}';
  const env = { NPM_TOKEN: "kept", GH_TOKEN: "gone", EDITOR: "vi" };
  const { stdout } = await makeWorld().sandbox(
    ["-c", "sandbox.profile=agent", "-c", rules, "--", "sh", "-c", "echo $NPM_TOKEN,$GH_TOKEN,$EDITOR,$CI"],
    { env },
  );
  expect(stdout).toBe("kept,,,1\n");
});

test("a program can change neither its configuration, nor where a writable name leads next time", async () => {
  const text = "sandbox: {profile: workspace, filesystem: {read_write: [out]}}";
  const world = makeWorld({ files: { "c.yaml": text } });
  symlinkSync(world.outside, world.path("out"));
  const run = (script) => world.sandbox(["--config-file", "c.yaml", "--", "sh", "-c", script]);
  expect((await run("touch out/x && rm out && ln -s ~ out && ! rm c.yaml && ! echo >> c.yaml")).code).toBe(0);
  expect(read(world.path("c.yaml"))).toBe(text);
  expect(await run("touch ~/.bashrc")).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("is a link in the project"),
  });
});

test("the JSON Schema takes what Paddock takes", async () => {
  const validate = new Ajv({ strict: false }).compile(JSON.parse((await makeWorld().run(["config", "schema"])).stdout));
  expect(
    validate({ sandbox: { network: { proxy: { domains: { allow: ["a.org"] } } }, filesystem: { deny: ["x"] } } }),
  ).toBe(true);
  expect([validate({ sandbox: { profil: "agent" } }), validate({ sandbox: { network: "on" } })]).toEqual([
    false,
    false,
  ]);
});
