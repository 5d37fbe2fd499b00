import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isPublicAddress } from "../../src/boundary/egress/addresses.ts";
import { findRoute } from "../../src/boundary/egress/route.ts";
import { upstreamFor } from "../../src/boundary/egress/upstream.ts";
import { sandboxEnvironment } from "../../src/boundary/policy/environment.ts";
import { normalizeHost, normalizePattern, verdictFor } from "../../src/boundary/policy/hosts.ts";
import { redact } from "../../src/boundary/policy/redact.ts";
import { defaultSettings } from "../../src/boundary/policy/settings.ts";
import { SEEDED } from "../support/world.ts";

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
    await expect(route("b.org", ["10.0.0.1"])).rejects.toMatchObject({ status: 403, grant: "10.0.0.1" });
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

test("no token survives redaction, and settings do", () => {
  const forms = [
    (token) => `//r.example/:_authToken=${token}`,
    (token) => `  npmAuthToken: "${token}"`,
    (token) => `index-url = https://me:${token}@r.example/simple`,
    (token) => `<password>${token}</password>`,
    (token) => `\textraheader = AUTHORIZATION: basic ${token}`,
  ];
  const property = fc.property(
    fc.constantFrom(...forms),
    fc.stringMatching(/^[\w-]{20,40}$/),
    fc.constantFrom("\n", "\r\n"),
    (form, token, ending) => {
      const redacted = redact(["@scope:registry=https://r.example/", form(token), ""].join(ending));
      expect([redacted.includes(token), redacted.startsWith(`@scope:registry=https://r.example/${ending}`)]).toEqual([
        false,
        true,
      ]);
    },
  );
  fc.assert(property, SEEDED);
});

test("an agent's socket variable comes back with the socket's grant", () => {
  const inherited = { SSH_AUTH_SOCK: "/run/agent", GIT_AUTHOR_NAME: "A", DATABASE_URL: "postgres://u:p@h/d" };
  expect(sandboxEnvironment(defaultSettings("agent"), inherited, {})).toEqual({ GIT_AUTHOR_NAME: "A" });
  expect(sandboxEnvironment(defaultSettings("agent"), inherited, {}, ["/run/agent"])).toEqual({
    GIT_AUTHOR_NAME: "A",
    SSH_AUTH_SOCK: "/run/agent",
  });
});
