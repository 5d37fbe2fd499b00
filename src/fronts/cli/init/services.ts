// The ports of this machine on which a project expects a database or the like.
import { parseDocument } from "yaml";
import * as z from "zod";
import { KIB } from "../../../base/limits.ts";
import { isPort } from "../../../boundary/policy/hosts.ts";
import { isSampleName } from "../../../boundary/policy/masks.ts";
import type { Finding, ProjectEntry, Survey } from "./survey.ts";

const COMPOSE_FILE = /^(docker-)?compose([.-].+)?\.ya?ml$/;
const MAX_BYTES = 128 * KIB;
const LOCAL_URL =
  /\b(postgres|mysql|mariadb|redis|mongodb|amqp)[\w+]{0,20}:\/\/(?:[^\s@/]{0,200}@)?(?:localhost|127\.0\.0\.1)(?::(\d+))?(?![\w.:-])/g;
const USUAL_PORTS: Record<string, number> = {
  postgres: 5432,
  mysql: 3306,
  mariadb: 3306,
  redis: 6379,
  mongodb: 27_017,
  amqp: 5672,
};

const scalar = z.union([z.string(), z.number()]);
const portSchema = z.union([scalar, z.object({ published: scalar.optional(), protocol: z.string().optional() })]);
const serviceSchema = z.object({ build: z.unknown().optional(), ports: z.array(portSchema).nullish() });
const composeSchema = z.object({ services: z.record(z.string(), serviceSchema.nullable()).nullish() }).nullable();

/** Undefined for a range, for UDP, and where Compose picks the host's port. */
function publishedPort(entry: z.output<typeof portSchema>): number | undefined {
  const text = typeof entry === "object" ? `${entry.published}:0/${entry.protocol ?? "tcp"}` : String(entry);
  const withDefaults = text.replace(/\$\{\w+:?-([\d.]+)\}/g, "$1");
  const port = Number(/(?:^|:)(\d+):\d+(?:\/tcp)?$/.exec(withDefaults)?.[1]);
  return isPort(port) ? port : undefined;
}

function parseCompose(text: string): z.output<typeof composeSchema> | undefined {
  try {
    const document = parseDocument(text, { merge: true, logLevel: "silent" });
    return document.errors.length > 0 ? undefined : composeSchema.parse(document.toJS({ maxAliasCount: 1000 }));
  } catch {
    // The parser's message may quote a password.
    return undefined;
  }
}

function composePorts(entry: ProjectEntry, survey: Survey): Finding<number>[] {
  const compose = parseCompose(survey.read(entry, MAX_BYTES));
  if (compose === undefined) survey.notes.add(`${entry.shown} was not understood as a Compose file.`);
  return Object.entries(compose?.services ?? {}).flatMap(([name, service]) => {
    // What is built here is the project itself. A grant of its port would keep the agent from running it inside.
    if (!service?.ports || service.build !== undefined) return [];
    const ports = service.ports.flatMap((port) => publishedPort(port) ?? []);
    return ports.map((value) => ({ value, source: `${name} in ${entry.shown}` }));
  });
}

/** Only samples are read, since every value of a real `.env` may be a secret. */
function samplePorts(entry: ProjectEntry, survey: Survey): Finding<number>[] {
  const text = survey.read(entry, MAX_BYTES).replace(/^[ \t]*#.*/gm, "");
  return Array.from(text.matchAll(LOCAL_URL), ([, scheme = "", port]) => ({
    value: Number(port ?? USUAL_PORTS[scheme]),
    source: `${scheme} in ${entry.shown}`,
  })).filter(({ value }) => isPort(value));
}

export function findServices(survey: Survey): Finding<number>[] {
  const entries = survey.entries.filter(({ isTestData }) => !isTestData);
  const samples = entries.filter(({ name }) => /(^|\.)env(\.|$)/.test(name) && isSampleName(name));
  return [
    ...entries.filter(({ name }) => COMPOSE_FILE.test(name)).flatMap((entry) => composePorts(entry, survey)),
    ...samples.flatMap((entry) => samplePorts(entry, survey)),
  ];
}
