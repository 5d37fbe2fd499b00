import { existsSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, names, put, read } from "../support/world.ts";

const FILE = ".agents/paddock/config.yaml";
const SECRET = "made-up-secret";
const ODD_FOLDERS = [
  "a\nsandbox: {network: enabled}",
  "$HOME",
  "{a,b}",
  "!x",
  "~me",
  "q\"u'o #te",
  " s, p ",
  "\x1b[2J",
  "[a-z]?\\",
];

const COMPOSE = `\ufeffx-shared: &shared {image: db, environment: {PASSWORD: ${SECRET}}}\r
services:
  db: {<<: *shared, ports: ["127.0.0.1:\${DB_PORT:-5433}:5432", "53:53/udp", 9000, "7000-7005:7000-7005"]}
  "cache\\nversion: 2": {ports: [{target: 6379, published: "6380"}]}
  engine: {ports: ["2375:2375"]}
  web: {build: ., ports: ["3000:3000"]}
`;

test("it proposes what the project needs and hides its secrets, whatever the project's files hold", async () => {
  const secrets = [
    ".env",
    "api/.env.local",
    "certs/server.pem",
    ".npmrc",
    ...ODD_FOLDERS.map((name) => `${name}/.env`),
  ];
  const world = makeWorld({
    files: {
      ...Object.fromEntries(secrets.map((name) => [name, `TOKEN=${SECRET}`])),
      "certs/server.pem": `-----BEGIN PRIVATE KEY-----\n${SECRET}`,
      "certs/public.pem": "-----BEGIN CERTIFICATE-----",
      ".env.example": "QUEUE=amqp://guest:guest@localhost/\nAPP=http://localhost:3000",
      ".npmrc": `@team:registry=https://me:${SECRET}@npm.team.test/\r\n# registry=https://old.test\n//npm.team.test/:_authToken=${SECRET}`,
      "package-lock.json": `{"resolved": "https://lock.test/a.tgz?token=${SECRET}",\n"funding": "https://funding.test"}`,
      "api/requirements.txt": `--index-url https://${SECRET}@python.test/simple\n--extra-index-url http://192.0.2.1/simple`,
      "api/pom.xml": "<url>https://home.test</url><repositories>\n<url>https://maven.test/r</url></repositories>",
      "compose.yaml": COMPOSE,
      "compose.broken.yaml": `services: [${SECRET}`,
      "yarn.lock": "",
    },
  });
  world.git("init", "-q");
  await world.host("mkfifo docker-compose.yml api/.env");
  truncateSync(world.path("yarn.lock"), 2 ** 32);
  symlinkSync(put(join(world.outside, "rc"), "registry=https://outside.test"), world.path("api/.npmrc"));
  writeFileSync(Buffer.from(world.path("\xff.env"), "latin1"), "A=1");

  const printed = await world.run(["init"]);
  expect([printed.code, existsSync(world.path(".agents"))]).toEqual([0, false]);
  const written = await world.run(["init", "--yes"], { cwd: world.path("api") });
  expect([written.code, read(world.path(FILE))]).toEqual([0, printed.stdout]);
  expect(written.stdout + written.stderr).not.toMatch(new RegExp(`${SECRET}|\x1b`));
  for (const name of ["yarn.lock", "docker-compose.yml", "compose.broken.yaml", "api/.npmrc", "not UTF-8"])
    expect(written.stderr).toContain(name);

  const { session, sandbox } = parse(written.stdout);
  expect(session.grants.hosts.toSorted()).toEqual(["lock.test", "maven.test", "npm.team.test", "python.test"]);
  expect(session.grants).toMatchObject({ write: [".git"], host_ports: [5433, 6380, 5672] });
  expect(written.stdout).toMatch(/# - "192.0.2.1:80".*# - 2375/s);
  expect(Object.keys(sandbox)).toEqual(["filesystem"]);

  const cat = ["cat", "--", ...secrets, "certs/public.pem", ".env.example"];
  const inside = await world.sandbox(cat);
  expect(inside.stdout).toBe(read(world.path("certs/public.pem")) + read(world.path(".env.example")));
  expect(inside.stderr).not.toContain("not trusted");
  expect((await world.exec(cat)).code).toBe(0);
  // A teammate has none of these files.
  put(join(world.outside, FILE), written.stdout);
  expect((await world.run(["config", "resolve"], { cwd: world.outside })).code).toBe(0);
});

test("it asks on a terminal, and never replaces a file or writes through a link", async () => {
  const world = makeWorld({ files: { ".env": "A=1" } });
  const terminal = inTerminal(world, ["init"]);
  await terminal.shows("Write it, and trust it?");
  expect([terminal.text().includes('- ".env"'), existsSync(world.path(FILE))]).toEqual([true, false]);
  await pastGuard();
  terminal.press("y\r");
  await terminal.shows("is written and trusted");

  put(world.path(FILE), "# mine, and broken: [");
  const again = await world.run(["init", "--yes"]);
  expect([again.code, read(world.path(FILE))]).toEqual([125, "# mine, and broken: ["]);
  expect(again.stderr).toContain("exists already");

  const linked = join(world.root, "linked");
  mkdirSync(linked);
  symlinkSync(world.outside, join(linked, ".agents"));
  expect((await world.run(["init", "--yes"], { cwd: linked })).stderr).toContain("is a link or a file");
  expect(names(world.outside)).toEqual([]);
});

test("it names a secret file that git tracks, and a manifest that is not UTF-8", async () => {
  const world = makeWorld({ files: { ".env": "A=1", ".env.local": "B=2" } });
  writeFileSync(world.path("requirements.txt"), "\ufeff--index-url https://python.test/simple\r\n", "utf16le");
  world.git("init", "-q");
  world.git("add", ".env");
  const { stdout, stderr } = await world.run(["init"]);
  expect(parse(stdout).sandbox.filesystem.deny).toEqual([".env.local"]);
  expect(stderr).toMatch(/\.env is left out: git tracks it/);
  expect(stderr).toMatch(/requirements\.txt .*UTF-16/);
});
