// A stand-in for the Kubernetes API: pods, secrets and claims in memory. It collects no garbage, so whatever has gone
// was deleted by the hub, and it allows only what the shipped Role does.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { parseAllDocuments } from "yaml";
import { put, read } from "../support/world.ts";

export const NAMESPACE = "paddock-sessions";
const TOKEN = "made-up-cluster-token";
const VERBS = { POST: "create", DELETE: "delete" };

export const shipped = (name) =>
  parseAllDocuments(read(new URL(`../../deploy/kubernetes/${name}`, import.meta.url))).map((part) => part.toJS());
const [rule] = shipped("role.yaml")[0].rules;

const refusal = (code, message) => [code, { kind: "Status", code, message }];

function hasLabels({ metadata }, selector) {
  const pairs = (selector ?? "").split(",").filter(Boolean);
  return pairs.map((pair) => pair.split("=")).every(([key, value]) => metadata.labels?.[key] === value);
}

export async function startApiServer(world) {
  const objects = { pods: new Map(), secrets: new Map(), persistentvolumeclaims: new Map() };
  const api = Object.assign(new EventEmitter(), {
    objects,
    /** Sees each request first. It may wait, and may give `[status, message]` or "reset" in place of the answer. */
    intercept: (_request): unknown => undefined,
    names: () => Object.entries(objects).flatMap(([kind, all]) => [...all.keys()].map((name) => `${kind}/${name}`)),
    remove(kind, name) {
      const object = objects[kind].get(name);
      objects[kind].delete(name);
      if (object) api.emit(`deleted ${kind}`, object);
      return object;
    },
    env: { KUBECONFIG: join(world.outside, "kubeconfig") },
  });

  function answer({ verb, kind, name, query, body }) {
    if (verb === "list") {
      const items = [...objects[kind].values()].filter((object) => hasLabels(object, query.get("labelSelector")));
      return [200, { items }];
    }
    if (verb === "delete") return objects[kind].has(name) ? [200, api.remove(kind, name)] : refusal(404, "not found");
    if (objects[kind].has(body.metadata.name)) return refusal(409, "already exists");
    if (query.get("dryRun") === "All") return [201, body];
    body.metadata.uid = randomUUID();
    objects[kind].set(body.metadata.name, body);
    api.emit(`created ${kind}`, body);
    return [201, body];
  }

  async function handle(incoming) {
    const { pathname, searchParams: query } = new URL(incoming.url, "http://localhost");
    const [namespace, kind, name] = pathname.replace("/api/v1/namespaces/", "").split("/");
    const verb = VERBS[incoming.method] ?? (name ? "get" : "list");
    if (incoming.headers.authorization !== `Bearer ${TOKEN}`) return refusal(401, "Unauthorized");
    if (namespace !== NAMESPACE || !rule.resources.includes(kind) || !rule.verbs.includes(verb))
      return refusal(403, `cannot ${verb} ${kind} in the namespace ${namespace}`);
    const request = { verb, kind, name, query, body: verb === "create" ? await json(incoming) : undefined };
    const instead = await api.intercept(request);
    if (instead === "reset") return undefined;
    return instead ? refusal(...instead) : answer(request);
  }

  const server = createServer(async (incoming, response) => {
    const [status, body] = (await handle(incoming)) ?? [];
    if (status) response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
    else response.destroy();
  });
  const cluster = { server: `http://127.0.0.1:${await world.listen(server)}`, "insecure-skip-tls-verify": true };
  const config = {
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user: { token: TOKEN } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace: NAMESPACE } }],
    "current-context": "test",
  };
  put(api.env.KUBECONFIG, JSON.stringify(config));
  return api;
}
