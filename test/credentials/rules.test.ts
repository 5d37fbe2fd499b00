// The pure parts of credentials: their configuration, paths, pushes and cleaning.
import fc from "fast-check";
import { expect, test } from "vitest";
import { configuredCredentials } from "../../src/boundary/policy/config/credentials.ts";
import { mergeLayers } from "../../src/boundary/policy/config/layers.ts";
import { parseConfig } from "../../src/boundary/policy/config/parse.ts";
import { whyNotAllowed } from "../../src/boundary/policy/credentials/allow.ts";
import { clean, Cleaner, replacementsFor } from "../../src/boundary/policy/credentials/cleaner.ts";
import { isBoundTo } from "../../src/boundary/policy/credentials/credential.ts";
import { resolveCredential } from "../../src/boundary/policy/credentials/resolve.ts";
import { parsePush } from "../../src/boundary/policy/credentials/git-push.ts";
import { bodyThatReads, kindOfRequest } from "../../src/boundary/policy/credentials/github.ts";
import { standInFor } from "../../src/boundary/policy/credentials/stand-in.ts";
import { DiskSnapshot } from "../../src/os/disk.ts";
import { TOKEN } from "../support/credentials.ts";
import { makeWorld, put, SEEDED } from "../support/world.ts";

function credentialsIn(...texts) {
  const layers = texts.map((text) => ({ source: "config.yaml", config: parseConfig(text, "config.yaml") }));
  return configuredCredentials(mergeLayers(layers), { cwd: "/project", home: "/person" }, new DiskSnapshot());
}

test.each([
  ["acme: {}", "credentials.acme has no env"],
  ["acme: {env: A}", "credentials.acme has no hosts"],
  ["acme: {env: A, host: [a.test]}", "the nearest is credentials.acme.hosts"],
  ["acme: {env: A, hosts: ['https://a.test/v1']}", "a URL, not a host"],
  ["acme: {env: A, hosts: ['*']}", "anybody can own"],
  ["acme: {env: A, hosts: ['**.com:443']}", "anybody can own"],
  ["acme: {env: $A, hosts: [a.test]}", "name of a variable"],
  ["github: {from: {env: A, file: b}}", "one of env, command and file"],
  ["github: {from: {command: pass show a}}", "takes a list"],
  ["github: {allow: [/v1]}", "a method in capitals"],
  ["github: {allow: ['GET /v1**']}", "whole parts"],
  ["github: {allow: ['GET /a?b=c']}", "cannot limit the query"],
  ["a.b: {}", "only letters"],
])("%s is an error", (entry, cause) => {
  expect(() => credentialsIn(`credentials:\n  ${entry}`)).toThrow(cause);
});

test.each(["github: X", "github: {from: X}", "github: {from: {env: X}}", "github: {token: X}"])(
  "a token that is written as in %s is not repeated",
  (entry) => {
    const text = `credentials:\n  ${entry.replace("X", "ghp_madeUpMadeUpMadeUp1234")}`;
    expect(() => credentialsIn(text)).toThrow(/^config\.yaml:2: (?!.*madeUp)/);
  },
);

test("a preset needs its name, and a later layer changes or removes an entry", () => {
  const first = "credentials:\n  github:\n  npm: {from: {env: A}}\n  openai: {}";
  const found = credentialsIn(first, "credentials: {npm: {from: {file: token}}, openai: null}");
  expect(found).toMatchObject([{ name: "github" }, { name: "npm", from: { file: "/person/token" } }]);
  const hosts = ["github.com", "api.github.com", "github.com.acme.test", "pages.github.com"];
  const github = resolveCredential(found[0], {});
  expect(hosts.map((host) => isBoundTo(github, { host, port: 443 }))).toEqual([true, true, false, false]);
  const moved = resolveCredential({ name: "anthropic" }, { ANTHROPIC_BASE_URL: "http://[::1]:4000/v1" });
  expect(moved.hosts).toEqual(["[::1]:4000"]);
});

test("a project's file cannot hold a credential, trusted or not", async () => {
  const world = makeWorld();
  put(world.path(".agents/paddock/config.yaml"), "credentials: {github: {hosts: [a.test]}}");
  for (const args of [
    ["config", "trust"],
    ["start", "--json"],
  ]) {
    expect(await world.run(args)).toMatchObject({
      code: 125,
      stderr: expect.stringContaining("cannot hold credentials"),
    });
  }
});

test.each([
  [
    "GET /v1/**",
    ["GET /v1", "GET /v1/", "HEAD /v1/a/b", "GET /v%31/a%20b", "GET /v1/.well-known", "GET /v1/a...b"],
    ["POST /v1/a", "GET /v10", "GET /V1/a", "GET /"],
  ],
  ["* /a/*/c.json", ["PUT /a/b/c.json"], ["GET /a/b/b/c.json", "GET /a/b/cxjson", "TRACE /a/b/c.json"]],
  ["GET /**", ["GET /", "GET /@scope%2fname", "GET /%40scope%2Fname"], ["GET /@scope%2f..%2fa", "GET /a%2fb"]],
  [
    "GET /projects/*%2F*/**",
    ["GET /projects/team%2fshop/issues"],
    ["GET /projects/team%2F..", "GET /projects/a/b%2Fc"],
  ],
])("the rule %s", (rule, allowed, refused) => {
  const passes = (request) => whyNotAllowed([rule], ...request.split(" ")) === undefined;
  expect([...allowed, ...refused].filter(passes)).toEqual(allowed);
});

test("a path that servers read in different ways is refused with no rule at all", () => {
  // prettier-ignore
  const paths = [
    "/a/..", "/a/./b", "/a/.%2e/b", "/a/..;/b", "/a/..%20/b", "/a;x=1/b", "//a", "/a\\b", "/a%5cb", "/a%252e", "/a%c0%ae",
    "/a/%ef%bc%8e%ef%bc%8e/b", "/a%00", "/a%3fb", "/a#b", "/a%", "/é",
  ];
  expect(paths.filter((path) => whyNotAllowed(undefined, "GET", path) === undefined)).toEqual([]);
});

test("a push is read whole or not at all", () => {
  const line = (text) => (text.length + 4).toString(16).padStart(4, "0") + text;
  const [none, a, b] = ["0", "a", "b"].map((digit) => digit.repeat(40));
  const push =
    line(`shallow ${a}\n`) + line(`${a} ${b} refs/heads/x\0 report-status`) + line(`${a} ${none} refs/tags/v\n`);
  const parse = (text) => parsePush(Buffer.from(text));
  expect(parse(`${push}0000PACK`)).toMatchObject([
    { ref: "refs/heads/x", action: "moved" },
    { ref: "refs/tags/v", action: "deleted" },
  ]);
  for (let length = 0; length < push.length + 4; length++)
    expect(parse(`${push}0000`.slice(0, length))).toBe("incomplete");
  for (const odd of ["0001", line("push-cert\0"), line(`${a} ${b} refs/heads/x\n${a} ${b} refs/heads/y`), "+02a"])
    expect(parse(`${push}${odd}0000`)).toBe("unreadable");
});

test("only what surely reads passes to GitHub unasked", () => {
  const kind = (method, path, contentType = "", query = "") => kindOfRequest({ method, path, contentType, query });
  const fetching = "application/x-git-upload-pack-request";
  expect(kind("POST", "/a/b.git/git-upload-pack", fetching)).toBe("read");
  expect([
    kind("POST", "/a/b.git/git-receive-pac%6b", fetching),
    kind("POST", "/a/b.git/git-receive-pack/"),
    kind("PATCH", "/repos/a/b/git/refs/heads/git-upload-pack", fetching),
    kind("POST", "/graphql", "application/json", "query=mutation"),
    kind("POST", "/graphql", "application/x-www-form-urlencoded"),
  ]).toEqual(Array(5).fill("change"));
  const bodies = ['{"query":"\\u006dutation{a}"}', '[{"query":"{a}"}]', '{"query":"{a}","id":"stored"}', "{"];
  expect(bodies.filter((body) => bodyThatReads("/graphql", body))).toEqual([]);
  expect(bodyThatReads("/graphql", '{"query":"mutation{a}","query":"{a}"}')).toBe('{"query":"{a}"}');
  const queries = [
    '{search(query:"mutation \\" test")}',
    '{a} # "\n mutation{b} # "',
    '{a(b:""" " """)} mutation{c(d:"")}',
  ];
  expect(queries.filter((query) => bodyThatReads("/graphql", JSON.stringify({ query })))).toEqual([queries[0]]);
  expect(bodyThatReads("/a/info/lfs/objects/batch", '{"operation":"upload"}')).toBeUndefined();
});

test("a stand-in has the token's shape, and none of its secret", () => {
  expect(standInFor(`ghp_${"Ab1".repeat(12)}`)).toMatch(/^ghp_(?!Ab1Ab1)[A-Za-z\d]{36}$/);
  expect(standInFor("0123456789abcdef".repeat(2))).toMatch(/^(?!01234567)[\da-f]{32}$/);
  expect(standInFor("horse-battery")).toMatch(/^[A-Za-z\d]{16}$/);
});

test("a stream is cleaned wherever it is cut, and keeps its length and its other bytes", () => {
  const token = TOKEN;
  const standIn = standInFor(token);
  const replacements = replacementsFor([{ token, standIn }]);
  const cleaned = (text, sizes) => {
    const [cleaner, bytes, out] = [new Cleaner(replacements), Buffer.from(text), []];
    let at = 0;
    for (const size of [...sizes, bytes.length]) out.push(cleaner.push(bytes.subarray(at, (at += size))));
    return Buffer.concat([...out, cleaner.end()]).toString();
  };
  const pieces = fc.array(fc.oneof(fc.constantFrom(token, token.slice(0, 12), "a", "\n"), fc.string({ maxLength: 5 })));
  const sizes = fc.array(fc.integer({ min: 1, max: 30 }));
  fc.assert(
    fc.property(pieces, sizes, (parts, cuts) => {
      expect(cleaned(parts.join(""), cuts)).toBe(parts.join("").replaceAll(token, standIn));
    }),
    SEEDED,
  );
  const logins = ["a:", "ab:", "abc:"].map((user) => cleaned(btoa(user + token), [9])).map(atob);
  expect(logins.filter((text) => text.includes(TOKEN.slice(5, 12)))).toEqual([]);
});

test("a token is cleaned however its signs are escaped", () => {
  const token = "Zq8vN3kT5w+Yb7Rc2Lm9X/dF4hJ6sP1g==";
  const replacements = replacementsFor([{ token, standIn: standInFor(token) }]);
  const escapes = [
    (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`,
    (sign) => encodeURIComponent(sign).toLowerCase(),
    (sign) => `\\\\${sign}`,
  ];
  const echoes = escapes.map((escape) => token.replace(/[+/]/g, escape));
  expect(echoes.map((echo) => /Zq8v|Yb7R|dF4h/.test(clean(Buffer.from(echo), replacements).toString()))).toEqual([
    false,
    false,
    false,
  ]);
});
