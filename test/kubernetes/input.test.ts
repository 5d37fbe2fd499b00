import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { route } from "../../src/fronts/mcp/routing.ts";
import { listTools } from "../../src/fronts/mcp/tool-list.ts";
import { podOf } from "../../src/fronts/remote/kubernetes/manifests.ts";
import { checkSource } from "../../src/fronts/remote/kubernetes/repository.ts";
import { readPodSettings } from "../../src/fronts/remote/kubernetes/settings.ts";
import { readTemplate } from "../../src/fronts/remote/kubernetes/template.ts";
import { makeWorld, put } from "../support/world.ts";

const write = (text) => put(join(makeWorld().outside, "pod.yaml"), text);
const pod = (inSpec = "", inContainer = "") =>
  `apiVersion: v1\nkind: Pod\nspec: {${inSpec} containers: [{name: a, image: b, ${inContainer}}]}\n`;
const WORKSPACE = "volumeMounts: [{name: w, mountPath: /workspace/}]";

describe("a template", () => {
  test.each([
    ["", "it holds 0 documents"],
    [`${pod()}---\n${pod()}`, "it holds 2 documents"],
    ["kind: Pod\nkind: Pod", "line 2: broken YAML"],
    ["[]", "the top level"],
    ["kind: Deployment", "kind: expected one of"],
    ["kind: Pod\nspec: {containers: []}", "spec.containers: "],
    [
      "kind: PodTemplate\ntemplate: {spec: {containers: [{name: a}]}}",
      "template.spec.containers[0].image: it is missing",
    ],
    [
      pod("", "imagePullPolcy: Never"),
      "spec.containers[0].imagePullPolcy: unknown field; the nearest is imagePullPolicy",
    ],
    [pod("securityContext: {runAsUser: me},"), "spec.securityContext.runAsUser: expected number"],
    [pod("", "env: [{name: A, value: 1}]"), "spec.containers[0].env[0].value: expected string"],
    [pod("", "env: [{name: PADDOCK_POD_TOKEN}]"), "spec.containers[0].env[0].name: the hub sets"],
    [pod("", "resources: {limits: {memory: 2GB}}"), "spec.containers[0].resources.limits.memory: expected a quantity"],
    [pod("automountServiceAccountToken: true,"), "spec.automountServiceAccountToken: "],
    [
      pod("volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: t}}]}}],"),
      "spec.volumes[0].projected.sources[0].serviceAccountToken: ",
    ],
    [pod("", "volumeMounts: [{name: w}]"), "spec.containers[0].volumeMounts[0].mountPath: it is missing"],
    [pod("", WORKSPACE), "spec.containers[0].volumeMounts[0].name: no volume"],
    [
      pod("volumes: [{name: w, persistentVolumeClaim: {claimName: all}}],", WORKSPACE),
      "spec.volumes[0]: it must be ephemeral",
    ],
    [pod("", "command: [sleep, infinity]"), "spec.containers[0].command: "],
    [pod("", "command: [tail, -f, /dev/null]"), "spec.containers[0].command: "],
    [pod("", "command: [/bin/bash]"), "spec.containers[0].command: "],
    [pod("nodeName: first,"), "spec.nodeName: "],
    [
      pod("", "volumeMounts: [{name: all, mountPath: /workspace/project}]"),
      "spec.containers[0].volumeMounts[0].mountPath: it lies inside /workspace",
    ],
    [pod("", "args: [serve]"), "spec.containers[0].args: "],
  ])("is refused, with its file and field: %j", (text, message) => {
    const file = write(text);
    expect(() => readTemplate(file)).toThrow(`${file}: ${message}`);
  });

  test("may come from Windows or from kubectl", () => {
    const lines = [
      "\ufeff---",
      "kind: PodTemplate",
      "metadata: {namespace: team, creationTimestamp: null}",
      "template:",
      "  spec: {containers: [{name: a, image: b, env: null, resources: {limits: {cpu: 0.5}}}]}",
      "---",
    ];
    for (const encoding of ["utf8", "utf16le"]) {
      expect(readTemplate(write(Buffer.from(lines.join("\r\n"), encoding)))).toMatchObject({
        namespace: "team",
        container: { image: "b", resources: { limits: { cpu: "0.5" } } },
      });
    }
  });

  test("means what it means to kubectl", () => {
    const key = "volumes: [{name: k, secret: {secretName: k, defaultMode: 0400}}],";
    const text = pod(
      `${key} securityContext: {runAsNonRoot: yes},`,
      "env: [{name: A, value: 12:30}, {name: B, value: 2026-01-02}]",
    );
    const { spec, container } = readTemplate(write(`# A pod\n${text}`.replaceAll("\n", "\r")));
    expect([spec.volumes[0].secret.defaultMode, spec.securityContext.runAsNonRoot]).toEqual([0o400, true]);
    expect(container.env.map(({ value }) => value)).toEqual(["12:30", "2026-01-02"]);
  });

  test("that shares the node's network does not open the node's loopback to the sandbox", () => {
    const argumentsFor = (text) => {
      const blueprint = { template: readTemplate(write(text)), hubName: "hub", hubUrl: "http://hub.test" };
      return podOf(blueprint, { id: "one" }, false).spec.containers[0].args.join(" ");
    };
    expect(argumentsFor(pod())).toContain("shared_loopback");
    expect(argumentsFor(pod("hostNetwork: true,"))).not.toContain("shared_loopback");
  });
});

describe("a source", () => {
  test.each([
    "https://git.test/team/a.git",
    "https://me:t%40ken@git.test:8443/a",
    "ssh://git@git.test/a.git",
    "git@git.test:team/a.git",
    "git://git.test/$(HOME);a",
  ])("may be %s", (repository) => {
    expect(() => checkSource({ repository, ref: "release/1.0" }, ["git.test"])).not.toThrow();
  });

  test.each([
    "--upload-pack=touch",
    "ext::sh -c id",
    "ext::id",
    "file:///etc",
    "/etc",
    "../other",
    "C:/other",
    "ftp://git.test/a",
    "ssh://-oProxyCommand=id/a",
    "ssh://-oProxyCommand=id@git.test/a",
    "git@-oProxyCommand=id:a",
    "git@git.test:-a",
    "ssh://me:made-up@git.test/a",
    "https://git.test/a\n--bare",
    "https://me:made-up%0ahost=other.test@git.test/a",
    "https://other.test\\@git.test/a",
    "https://git.test/a?token=made-up",
  ])("may not be %j, and is not quoted", (repository) => {
    const check = () => checkSource({ repository }, ["*"]);
    expect(check).toThrow(/^repository /);
    expect(check).not.toThrow(/made-up/);
  });

  test.each(["--orphan", "+main:other", "a b", "main~1", "@{-1}", "."])("may not have the ref %j", (ref) => {
    expect(() => checkSource({ repository: "https://git.test/a", ref }, ["*"])).toThrow(/^ref /);
  });
});

test.each([
  ["PADDOCK_MAX_SESSIONS", "0"],
  ["PADDOCK_SESSION_IDLE_SECONDS", "1h"],
  ["PADDOCK_SESSION_START_SECONDS", "60"],
  ["PADDOCK_HUB_URL", "hub.test:8765"],
  ["PADDOCK_HUB_NAME", "a,b=c"],
])("%s=%s is refused", (name, value) => {
  expect(() => readPodSettings({ [name]: value })).toThrow(`${name} is ${value}.`);
});

test.each(["create_session", "end_session"])("without --kubernetes, %s is not listed, and says why", async (tool) => {
  const names = (features) => listTools(true, features).map(({ name }) => name);
  expect(names(["kubernetes"])).toContain(tool);
  expect(names(["downloads"])).not.toContain(tool);
  await expect(route({ features: [] }, tool, undefined)).rejects.toThrow("paddock serve --kubernetes");
});
