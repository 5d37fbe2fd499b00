// Reads the file of `--kubernetes`, and refuses what no session could run from.
// oxlint-disable typescript/no-misused-spread -- The client declares its types as classes, but these are plain data.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import type { V1Container, V1PodSpec, V1PodTemplateSpec, V1Volume } from "@kubernetes/client-node";
import { LineCounter, parseAllDocuments, type Tags } from "yaml";
import * as z from "zod";
import { markedEncoding } from "../../../base/byte-order-mark.ts";
import { errnoOf, messageOf, PaddockError } from "../../../base/errors.ts";
import { podSchema, podTemplateSchema } from "./models.ts";

const WORKING_FOLDER = "/workspace";
const ADDED_VOLUME = "paddock-workspace";
const NO_TOKEN = "a session's pod gets no token for the cluster";

export interface Template {
  file: string;
  namespace: string | undefined;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  spec: V1PodSpec;
  /** The first one, which runs the session. Its working folder is a volume. */
  container: V1Container & { workingDir: string };
  /** Whether that volume outlives a pod. */
  keepsFiles: boolean;
}

/** Its message starts with the field, or else says what is wrong with the whole file. */
class Problem extends Error {}

function refuse(field: string, problem: string): never {
  throw new Problem(`${field}: ${problem}`);
}

export function badTemplate(file: string, problem: string): PaddockError {
  return new PaddockError("invalid_argument", `${file}: ${problem}`, "docs/kubernetes.md describes the template.");
}

/** kubectl reads YAML 1.1, where 0400 is octal and `yes` is true. It leaves times and dates as text. */
const DIALECT = {
  version: "1.1",
  customTags: (tags: Tags): Tags =>
    tags.filter((tag) => typeof tag === "string" || (tag.format !== "TIME" && !tag.tag.endsWith(":timestamp"))),
} as const;

function readDocument(file: string): unknown {
  const bytes = readFileSync(file);
  const text = new TextDecoder(markedEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text.replaceAll(/\r\n?/g, "\n"), {
    ...DIALECT,
    lineCounter,
    prettyErrors: false,
    logLevel: "error",
  });
  const [broken] = documents.flatMap(({ errors }) => errors);
  if (broken) refuse(`line ${lineCounter.linePos(broken.pos[0]).line}`, `broken YAML: ${broken.message}`);
  const values = documents.map((document) => document.toJS() as unknown).filter((value) => value !== null);
  if (values.length !== 1)
    throw new Problem(`it holds ${values.length} documents, and must hold one Pod or PodTemplate`);
  return values[0];
}

function parse<Value>(schema: z.ZodType<Value>, document: unknown): Value {
  const result = schema.safeParse(document);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const path = [...(issue?.path ?? []), ...(issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [])];
  return refuse(z.core.toDotPath(path) || "the top level", issue?.message.replace(/^Invalid \w+: /, "") ?? "");
}

function checkContainer({ name, image, env = [], volumeMounts = [] }: V1Container, at: string): void {
  if (!image?.trim()) refuse(`${at}.image`, "it is missing");
  if (!name) refuse(`${at}.name`, "it is missing");
  const pathless = volumeMounts.findIndex(({ mountPath }) => !mountPath);
  if (pathless !== -1) refuse(`${at}.volumeMounts[${pathless}].mountPath`, "it is missing");
  for (const [index, variable] of env.entries()) {
    if (!variable.name) refuse(`${at}.env[${index}].name`, "it is missing");
    if (variable.name.startsWith("PADDOCK_POD_")) refuse(`${at}.env[${index}].name`, `the hub sets ${variable.name}`);
  }
}

function checkVolume({ name, projected, ephemeral }: V1Volume, at: string): void {
  if (!name) refuse(`${at}.name`, "it is missing");
  const token = projected?.sources?.findIndex((source) => source.serviceAccountToken) ?? -1;
  if (token !== -1) refuse(`${at}.projected.sources[${token}].serviceAccountToken`, NO_TOKEN);
  if (ephemeral && !ephemeral.volumeClaimTemplate?.spec)
    refuse(`${at}.ephemeral.volumeClaimTemplate.spec`, "it is missing");
}

function checkCommand({ command = [], args = [] }: V1Container, at: string): void {
  const isLoneShell = command.length === 1 && /(^|\/)(ba|da|z)?sh$/.test(command.join(""));
  if (isLoneShell || command.includes("join") || /(^|\/)(paddock(\.js)?|sleep|tail)$/m.test(command.join("\n")))
    refuse(`${at}.command`, "the hub passes `paddock join` as its arguments, so it must be absent or run them");
  if (args[0]?.startsWith("-") === false) refuse(`${at}.args`, "it may hold only options for `paddock join`");
}

/** Where the template mounts nothing, an emptyDir keeps the files through a restart of the container. */
function withWorkspace(
  spec: V1PodSpec,
  first: V1Container,
  at: string,
): Pick<Template, "spec" | "container" | "keepsFiles"> {
  const { volumes = [] } = spec;
  const { volumeMounts = [], workingDir = WORKING_FOLDER } = first;
  if (!workingDir.startsWith("/")) refuse(`${at}.containers[0].workingDir`, "it is not an absolute path");
  const top = posix.resolve(workingDir);
  const paths = volumeMounts.map(({ mountPath }) => posix.resolve("/", mountPath));
  const inner = paths.findIndex((path) => path.startsWith(posix.join(top, "/")) && path !== top);
  if (inner !== -1)
    refuse(
      `${at}.containers[0].volumeMounts[${inner}].mountPath`,
      `it lies inside ${top}, which must be one volume of the session's own`,
    );
  const index = paths.indexOf(top);
  const mount = volumeMounts[index];
  if (!mount) {
    return {
      spec: { ...spec, volumes: [...volumes, { name: ADDED_VOLUME, emptyDir: {} }] },
      container: {
        ...first,
        workingDir,
        volumeMounts: [...volumeMounts, { name: ADDED_VOLUME, mountPath: workingDir }],
      },
      keepsFiles: false,
    };
  }
  const field = `${at}.containers[0].volumeMounts[${index}]`;
  const volume = volumes.find(({ name }) => name === mount.name) ?? refuse(`${field}.name`, "no volume has that name");
  if (mount.readOnly) refuse(`${field}.readOnly`, `the session writes to ${workingDir}`);
  if (!volume.ephemeral && !volume.emptyDir)
    refuse(
      `${at}.volumes[${volumes.indexOf(volume)}]`,
      "it must be ephemeral or emptyDir, or sessions would share files",
    );
  return { spec, container: { ...first, workingDir }, keepsFiles: volume.ephemeral !== undefined };
}

function checkPod({ metadata, spec }: V1PodTemplateSpec, at: string): Omit<Template, "file" | "namespace"> {
  const first = spec?.containers?.[0];
  if (!spec || !first) refuse(`${at}.containers`, "a session needs one container, with an image");
  if (spec.automountServiceAccountToken) refuse(`${at}.automountServiceAccountToken`, NO_TOKEN);
  if (spec.nodeName) refuse(`${at}.nodeName`, "it bypasses the scheduler; remove it, or use a nodeSelector");
  for (const kind of ["containers", "initContainers"] as const)
    spec[kind]?.forEach((container, index) => checkContainer(container, `${at}.${kind}[${index}]`));
  spec.volumes?.forEach((volume, index) => checkVolume(volume, `${at}.volumes[${index}]`));
  checkCommand(first, `${at}.containers[0]`);
  return {
    labels: metadata?.labels ?? {},
    annotations: metadata?.annotations ?? {},
    ...withWorkspace(spec, first, at),
  };
}

const headSchema = z.object({ kind: z.enum(["Pod", "PodTemplate"]), apiVersion: z.literal("v1").optional() });

export function readTemplate(file: string): Template {
  try {
    const document = readDocument(file);
    if (parse(headSchema, document).kind === "Pod") {
      const pod = parse(podSchema, document);
      return { file, namespace: pod.metadata?.namespace, ...checkPod(pod, "spec") };
    }
    const { metadata, template = {} } = parse(podTemplateSchema, document);
    const namespace = metadata?.namespace ?? template.metadata?.namespace;
    return { file, namespace, ...checkPod(template, "template.spec") };
  } catch (error) {
    if (error instanceof Problem) throw badTemplate(file, error.message);
    throw badTemplate(
      file,
      errnoOf(error) === "ENOENT" ? "it does not exist" : `it cannot be read: ${messageOf(error)}`,
    );
  }
}
