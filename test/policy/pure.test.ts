import { describe, expect, test } from "vitest";
import { isPublicAddress } from "../../src/boundary/egress/addresses.ts";
import { findRoute } from "../../src/boundary/egress/route.ts";
import { upstreamFor } from "../../src/boundary/egress/upstream.ts";
import { sandboxEnvironment } from "../../src/boundary/policy/environment.ts";
import { normalizeHost, normalizePattern, verdictFor } from "../../src/boundary/policy/hosts.ts";
import { defaultSettings } from "../../src/boundary/policy/settings.ts";

describe("hosts", () => {
  test.each([
    ["EXAMPLE.com.", "example.com"],
    ["bücher.example", "xn--bcher-kva.example"],
    ["ｅｘａｍｐｌｅ。com", "example.com"],
    ...["0x7f.1", "2130706433", "0177.0.0.1", "127.1", "[::ffff:7f00:1]", "::FFFF:127.0.0.1"].map((text) => [
      text,
      "127.0.0.1",
    ]),
    ["[0:0::1]", "::1"],
    ...["a.org\0.b.org", "a.org@b.org", "a.org/b", "a%2eorg", "a..org", "", "fe80::1%eth0", "a b"].map((text) => [
      text,
      undefined,
    ]),
  ])("%j is %j", (text, host) => expect(normalizeHost(text)).toBe(host));

  test("wildcards cover what the contract says, and deny wins", () => {
    const rules = { allow: ["a.org", "*.b.org", "**.c.org", "d.org:8080"].map(normalizePattern), deny: ["ads.b.org"] };
    const allowed = [
      "a.org",
      "x.a.org",
      "b.org",
      "x.y.b.org",
      "xb.org",
      "ads.b.org",
      "c.org",
      "x.c.org",
      "xc.org",
      "d.org",
    ].filter((host) => verdictFor(rules, { host, port: 443 }) === "allow");
    expect(allowed).toEqual(["a.org", "x.y.b.org", "c.org", "x.c.org"]);
  });

  test("only addresses of the internet are public", () => {
    const special = [
      "127.0.0.2",
      "10.1.1.1",
      "172.16.0.1",
      "192.168.1.1",
      "169.254.1.1",
      "100.64.0.1",
      "0.0.0.0",
      "224.0.0.1",
      "::",
      "::1",
      "fe80::1",
      "fd00::1",
      "::ffff:10.0.0.1",
      "64:ff9b::a00:1",
      "2002:a00:1::",
      "::a00:1",
    ];
    expect([...special, "93.184.216.34", "2606:2800::1"].filter(isPublicAddress)).toEqual([
      "93.184.216.34",
      "2606:2800::1",
    ]);
  });

  test("a name is resolved once, only when allowed, and only its allowed addresses are used", async () => {
    const asked = [];
    const route = (host, addresses, allow = ["*.org"]) =>
      findRoute(
        {
          rules: () => ({ allow, deny: ["93.184.216.35"] }),
          ask: async () => {},
          isReserved: () => false,
          resolve: async () => (asked.push(host), addresses),
        },
        { host, port: 443 },
        false,
      );
    await expect(route("a.net", [])).rejects.toMatchObject({ status: 403, grant: "a.net" });
    await expect(route("b.org", ["10.0.0.1"])).rejects.toMatchObject({ status: 403, grant: "10.0.0.1:443" });
    await expect(route("c.org", ["10.0.0.1"], ["*"])).rejects.toMatchObject({ status: 403 });
    expect((await route("d.org", ["10.0.0.1", "93.184.216.34", "93.184.216.35"])).addresses).toEqual(["93.184.216.34"]);
    expect((await route("e.org", ["10.0.0.1"], ["e.org", "10.0.0.1"])).addresses).toEqual(["10.0.0.1"]);
    expect(asked).toEqual(["b.org", "c.org", "d.org", "e.org"]);
  });

  test("NO_PROXY exempts names, subdomains, ports and blocks", () => {
    const variables = { HTTPS_PROXY: "proxy.corp:3128", no_proxy: ".a.org, B.org,c.org:8443,10.0.0.0/8" };
    const chained = ["a.org", "x.a.org", "xa.org", "x.b.org", "c.org", "10.2.3.4", "11.2.3.4"].filter((host) =>
      upstreamFor(variables, { host, port: 443 }, true),
    );
    expect(chained).toEqual(["xa.org", "c.org", "11.2.3.4"]);
  });
});

describe("variables", () => {
  const inside = (inherited, provided = {}) => sandboxEnvironment(defaultSettings("agent"), inherited, provided);

  test.each([
    ...[
      "SSHPASS",
      "PGPASSWORD",
      "MYSQL_PWD",
      "DBPASS",
      "RESTIC_PASSPHRASE",
      "API_TOKEN2",
      "ORG_GRADLE_PROJECT_signingKey",
    ].map((name) => [name, "made-up"]),
    ["DB", "jdbc:postgresql://db/app?user=me&password=made-up"],
    ["DB", "Server=db;User Id=me;Pwd=made-up;"],
    ["DB", "host=db password='made up'"],
    ["DB", "redis://:made-up@cache"],
    ["DB", "postgres://me:made/up@x@db/app"],
    ["FEED", "https://example.com/feed?access_token=made-up"],
    ["BLOB", "https://example.com/c?sv=1&sig=made-up"],
    ["NOTIFY", "https://hooks.slack.com/services/T0/B0/madeup"],
    ["OTEL_EXPORTER_OTLP_HEADERS", "x-api-key=made-up"],
    ["HEADER", "Authorization: Bearer made-up"],
    ["RSYNC_RSH", "sshpass -p made-up ssh"],
  ])("%s=%s is withheld", (name, value) => expect(inside({ [name]: value })).toEqual({}));

  test("everyday ones stay", () => {
    const inherited = {
      PWD: "/work",
      OLDPWD: "/",
      GIT_AUTHOR_NAME: "A",
      TOKENIZERS_PARALLELISM: "false",
      PROXY_BYPASS: "example.com",
      KEYTIMEOUT: "10",
      LS_COLORS: "di=01;34:*.key=00;90:*.tar=01;31",
      npm_config_registry: "https://example.com:8443/@scope/",
      REMOTE: "ssh://git@example.com/a.git",
      JAVA_OPTS: "-Xmx2g -Djavax.net.ssl.keyStore=/etc/store.jks",
    };
    expect(inside(inherited)).toEqual(inherited);
  });

  test("a list of options loses only its password, in the sandbox's own variables too", () => {
    const inherited = {
      MAVEN_OPTS: "-Xmx2g -Dhttp.proxyPassword=made-up -ea",
      GIT_SSH_COMMAND: "sshpass -p made-up ssh",
    };
    expect(inside(inherited, { GIT_SSH_COMMAND: `${inherited.GIT_SSH_COMMAND} -o A=b` })).toEqual({
      MAVEN_OPTS: "-Xmx2g -Dhttp.proxyPassword= -ea",
      GIT_SSH_COMMAND: "sshpass -p withheld ssh -o A=b",
    });
  });

  test("git's numbered settings go together when one is a secret", () => {
    const settings = (key) => ({ GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: key, GIT_CONFIG_VALUE_0: "made-up" });
    expect(inside(settings("sendemail.smtpPass"))).toEqual({});
    expect(inside(settings("user.name"))).toEqual(settings("user.name"));
  });
});

test("an agent's socket variable comes back with the socket's grant", () => {
  const inherited = { SSH_AUTH_SOCK: "/run/agent", GIT_AUTHOR_NAME: "A", DATABASE_URL: "postgres://u:p@h/d" };
  expect(sandboxEnvironment(defaultSettings("agent"), inherited, {})).toEqual({ GIT_AUTHOR_NAME: "A" });
  expect(
    sandboxEnvironment(defaultSettings("agent"), inherited, {}, [{ kind: "socket", target: "/run/agent" }]),
  ).toEqual({
    GIT_AUTHOR_NAME: "A",
    SSH_AUTH_SOCK: "/run/agent",
  });
});
