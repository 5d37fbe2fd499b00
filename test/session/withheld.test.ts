// A withheld variable or token is named, never shown, and can be asked for.
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { followDenial, openWithoutPrompts } from "../support/denials.ts";
import { makeWorld, put, treeOf } from "../support/world.ts";

const VALUE = "made-up-4f1c9a";

test("a variable is granted by name, remembered, listed and revoked, and its value is stored nowhere", async () => {
  const world = makeWorld();
  const env = { API_TOKEN: VALUE, DB: `postgres://me:${VALUE}@db/app`, OLD_TOKEN: VALUE, PADDOCK_TOKEN: VALUE };
  const { agent, screen, asking } = await openSession(world, ["-c", "sandbox.environment.remove=[OLD_*]"], { env });
  const withheld = async () => (await agent.call("session_info")).withheld;
  expect(await withheld()).toEqual(["API_TOKEN", "DB"]);

  const codeOf = async (name) => (await agent.call("request_access", { reason: "r", env: [name] })).error?.code;
  for (const [name, code] of [
    ["OLD_TOKEN", "denied_by_policy"],
    ["PADDOCK_TOKEN", "denied_by_policy"],
    ["ABSENT_TOKEN", "not_found"],
    [`API_TOKEN=${VALUE}`, "invalid_argument"],
    ["API_*", "invalid_argument"],
    ["LANG", undefined],
  ])
    expect(await codeOf(name), name).toBe(code);
  expect(screen.ofType("approval_requested")).toEqual([]);
  expect((await agent.sh("echo ${OLD_TOKEN:?}")).denied).toEqual([{ kind: "env", target: "OLD_TOKEN" }]);
  expect((await agent.sh("echo $DB")).hint).toContain('{"env":["DB"]}');

  const LENGTH = "printf %s ${API_TOKEN:?} | wc -c";
  const { denied } = await agent.sh(LENGTH.replace("printf", "set -o pipefail; printf"));
  const { request } = await asking("a", "request_access", denied[0].request);
  expect(request.warnings).toEqual([expect.stringContaining("will see the value of API_TOKEN")]);
  expect([(await agent.sh(LENGTH)).stdout, await withheld()]).toEqual([`${VALUE.length}\n`, ["DB"]]);

  const later = await connectAgent(world, undefined, { env });
  expect((await later.call("session_info")).grants).toEqual([{ kind: "env", target: "API_TOKEN" }]);
  expect((await later.sh(LENGTH)).stdout).toBe(`${VALUE.length}\n`);
  expect(JSON.stringify([screen.events, treeOf(findLocations(world.env).state)])).not.toContain(VALUE);

  const { job_id } = await agent.call("start_command", { command: ["sleep", "60"] });
  screen.type("/permission revoke API_TOKEN");
  await screen.next("grant_changed", ({ action }) => action === "revoked");
  expect((await agent.call("poll_job", { job_id, wait_seconds: 10 })).status).toBe("stopped");
  expect([(await agent.sh("printenv API_TOKEN")).stdout, await withheld()]).toEqual(["", ["API_TOKEN", "DB"]]);
});

test("a refused login names the variable or the file that holds the token", async () => {
  const world = makeWorld();
  const { port } = await world.webServer((request, response) => {
    const logins = [`Bearer ${VALUE}`, `Basic ${btoa(`me:${VALUE}`)}`];
    response.statusCode = logins.includes(request.headers.authorization) ? 200 : 401;
    response.end('{"username": "me"}');
  });
  const url = `http://localhost:${port}/`;
  const npmrc = put(
    join(world.home, ".npmrc"),
    `update-notifier=false\n//localhost:${port}/:_authToken=\${NPM_TOKEN}\n`,
  );
  const netrc = put(join(world.home, ".netrc"), `machine localhost login me password ${VALUE}\n`);
  put(world.path("call.sh"), `curl -fsS -H "Authorization: Bearer $SERVICE_KEY" ${url}`);
  const env = { NPM_TOKEN: VALUE, SERVICE_KEY: VALUE, APP_SECRET: VALUE, JS_SECRET: VALUE, UNUSED_TOKEN: VALUE };
  put(world.path("app.py"), "import os\nos.environ['APP_SECRET']\n");
  put(world.path("app.js"), "process.env.JS_SECRET.length");
  const { agent } = await openWithoutPrompts(world, [], { env });
  await agent.call("request_access", { reason: "the registry", host_ports: [port] });

  expect(await followDenial(agent, `npm whoami --registry ${url}`)).toEqual({ read: [npmrc], env: ["NPM_TOKEN"] });
  expect(await followDenial(agent, `curl -fsS --netrc-optional ${url}`)).toEqual({ read: [netrc] });
  expect(await followDenial(agent, "sh call.sh")).toEqual({ env: ["SERVICE_KEY"] });
  expect(await followDenial(agent, "python3 app.py")).toEqual({ env: ["APP_SECRET"] });
  expect(await followDenial(agent, "node app.js")).toEqual({ env: ["JS_SECRET"] });
  expect((await agent.call("session_info")).withheld).toEqual(["UNUSED_TOKEN"]);
});
