// Real programs, each against a host that wants the token.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import {
  certificate,
  companyProxy,
  configure,
  gitBackend,
  placesOf,
  tlsServer,
  TOKEN,
  wantingToken,
} from "../support/credentials.ts";
import { makeWorld, put } from "../support/world.ts";

const JAVA = `
import java.net.URI;
import java.net.http.*;
public class Fetch {
  public static void main(String[] args) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(args[0])).header("Authorization", "Bearer " + System.getenv("ACME_TOKEN"));
    System.out.print(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
  }
}`;

async function packages(world) {
  put(join(world.outside, "package/package.json"), '{"name": "@acme/private", "version": "1.0.0"}');
  put(join(world.outside, "acme-1.0.dist-info/METADATA"), "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n");
  put(join(world.outside, "acme-1.0.dist-info/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
  await world.host("tar czf npm.tgz package && python3 -m zipfile -c pip.whl acme-1.0.dist-info", {
    cwd: world.outside,
  });
  const [tarball, wheel] = ["npm.tgz", "pip.whl"].map((name) => readFileSync(join(world.outside, name)));
  const dist = {
    tarball: "https://npm.acme.test/private.tgz",
    shasum: createHash("sha1").update(tarball).digest("hex"),
  };
  const versions = { "1.0.0": { name: "@acme/private", version: "1.0.0", dist } };
  return {
    "/@acme%2fprivate": JSON.stringify({ name: "@acme/private", "dist-tags": { latest: "1.0.0" }, versions }),
    "/private.tgz": tarball,
    "/simple/acme/": '<a href="/acme-1.0-py3-none-any.whl">acme-1.0-py3-none-any.whl</a>',
    "/acme-1.0-py3-none-any.whl": wheel,
  };
}

test("curl, npm, pip, Node and Java use a token that is nowhere to be found", { timeout: 90_000 }, async () => {
  const world = makeWorld({ files: { "Fetch.java": JAVA, "package.json": "{}" } });
  const [tls, files] = await Promise.all([certificate(world), packages(world)]);
  const respond = ({ url }, response) =>
    response.setHeader("Content-Type", "text/html").end(files[url] ?? `private ${url}`);
  const { port } = await tlsServer(world, tls, wantingToken(respond));
  put(join(world.home, ".npmrc"), `@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken=${TOKEN}\n`);
  const file = put(join(world.home, "acme-token"), `\uFEFF${TOKEN}\r\n`);
  configure(world, {
    session: { grants: { credentials: ["acme", "npm"] } },
    credentials: {
      acme: { env: "ACME_TOKEN", from: { file: "~/acme-token" }, hosts: ["api.acme.test", `localhost:${port}`] },
      npm: { hosts: ["npm.acme.test"] },
    },
  });
  const env = { ...(await companyProxy(world, port)), NODE_EXTRA_CA_CERTS: tls.certFile, INNOCENT: `is ${TOKEN}` };
  const { agent, screen } = await openSession(world, [], { env });

  const node = `fetch("https://localhost:${port}/node", { headers: { authorization: "Bearer " + process.env.ACME_TOKEN } })`;
  const results = await Promise.all([
    agent.sh('curl -sS -H "Authorization: Bearer $ACME_TOKEN" https://api.acme.test/curl'),
    agent.sh('curl -sS -u "me:$ACME_TOKEN" --proxy "socks5h://${https_proxy#http://}" https://api.acme.test/socks'),
    agent.sh(`node -e '${node}.then((reply) => reply.text()).then(console.log)'`),
    agent.sh("java -XX:TieredStopAtLevel=1 Fetch.java https://api.acme.test/java"),
    agent.sh("npm install --no-audit --no-update-notifier --silent @acme/private && ls node_modules/@acme"),
    agent.sh(
      'pip3 download -q --disable-pip-version-check -i "https://me:$ACME_TOKEN@api.acme.test/simple" acme; ls *.whl',
    ),
    agent.sh("curl -sS https://api.acme.test/without"),
  ]);
  expect(results.map(({ stdout, stderr }) => stdout.trim() || stderr)).toEqual([
    "private /curl",
    "private /socks",
    "private /node",
    "private /java",
    "private",
    "acme-1.0-py3-none-any.whl",
    "no login",
  ]);
  await screen.next(
    "credential_used",
    ({ name, method, path }) => `${name} ${method} ${path}` === "npm GET /private.tgz",
  );

  const standIn = (await agent.sh('printf %s "$ACME_TOKEN"')).stdout;
  expect(standIn).toMatch(/^acme_\w{32}$/);
  const others = [
    await agent.call("read_file", { path: file }),
    await agent.call("session_info"),
    await agent.sh("env"),
  ];
  expect(await placesOf(world, agent, TOKEN, [results, others, screen.events])).toEqual([]);
  // The same search does find what is there.
  expect(await placesOf(world, agent, standIn, others)).toEqual(
    expect.arrayContaining([expect.stringMatching(/environ$/), expect.stringMatching(/audit/), "results or events"]),
  );
  expect((await world.host(`cat ${file}`)).stdout).toContain(TOKEN);
});

test("with the GitHub preset, reading is one grant, and each push and change asks", { timeout: 90_000 }, async () => {
  const world = makeWorld();
  const tls = await certificate(world);
  const bare = join(world.outside, "team/shop.git");
  await world.host(
    `git init -q seed && cd seed && git commit -q --allow-empty -m one && git branch old && git clone -q --bare . ${bare}`,
    { cwd: world.outside },
  );
  const git = gitBackend(world, world.outside);
  const changes = [];
  const respond = async (request, response) => {
    if (!request.url.startsWith("/api/")) return git(request, response);
    const body = await text(request);
    if (request.method !== "GET" && !body.includes("viewer")) changes.push(`${request.method} ${request.url}`);
    response.setHeader("Content-Type", "application/json").end('{"login":"person"}');
  };
  const { port } = await tlsServer(world, tls, wantingToken(respond));
  configure(world, { credentials: { github: { hosts: ["git.acme.test"] } } });
  const env = { ...(await companyProxy(world, port)), NODE_EXTRA_CA_CERTS: tls.certFile, GH_TOKEN: TOKEN };
  const { agent, screen, asking } = await openSession(world, [], { env });
  const refs = async () => (await world.host(`git -C ${bare} for-each-ref --format='%(refname) %(subject)'`)).stdout;

  const clone = await asking("y", "execute", { shell: "git clone -q git@git.acme.test:team/shop.git /tmp/shop" });
  expect(clone.result).toMatchObject({ exit_code: 0 });
  expect(clone.request.details).toContainEqual({ label: "token", value: "github, from the variable GH_TOKEN" });
  expect(clone.request.warnings.join()).toMatch(/private repositories.*Each push/);
  const gh = "gh api --hostname git.acme.test";
  const reads = await agent.sh(`${gh} user -q .login && ${gh} graphql -f query='{ viewer { login } }' -q .login`);
  expect(reads.stdout).toBe("person\nperson\n");

  // It is over a megabyte, so git first tries its login with an empty push.
  const commit = "head -c 2000000 /dev/urandom >big && git add big && git commit -qm two";
  const push = "git push -q origin main main:new :old";
  const denied = await asking("n not now", "execute", { shell: `cd /tmp/shop && ${commit} && ${push}` });
  expect(denied.result).toMatchObject({ exit_code: 1, note: expect.stringContaining("denied the request: not now") });
  expect(await refs()).toBe("refs/heads/main one\nrefs/heads/old one\n");
  const allowed = await asking("y", "execute", { shell: `cd /tmp/shop && ${push}` });
  expect(allowed.result).toMatchObject({ exit_code: 0 });
  expect(allowed.request.details.map(({ label, value }) => `${label} ${value.split(",")[0]}`).toSorted()).toEqual([
    "deleted refs/heads/old",
    "made refs/heads/new",
    "moved refs/heads/main",
    "to git.acme.test/team/shop.git",
  ]);
  expect(await refs()).toBe("refs/heads/main two\nrefs/heads/new two\n");

  // The API can do all that a push can.
  const mutation = await asking("n", "execute", { shell: `${gh} graphql -f query='mutation { deleteRef }'` });
  expect(mutation.request.details).toContainEqual({ label: "body", value: expect.stringContaining("deleteRef") });
  const rest = await asking("y", "execute", { shell: `${gh} repos/team/shop/pulls -f title=Fix` });
  expect(rest.request.details[0].value).toBe("POST git.acme.test/api/v3/repos/team/shop/pulls");
  expect(changes).toEqual(["POST /api/v3/repos/team/shop/pulls"]);
  expect(screen.ofType("approval_requested")).toHaveLength(5);
  expect(await placesOf(world, agent, TOKEN, [clone, reads, denied, allowed, rest, screen.events])).toEqual([]);
});
