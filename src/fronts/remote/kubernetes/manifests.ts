// The objects of one session, as values: a Secret, and the claims and the pod that it owns.
// oxlint-disable typescript/no-misused-spread -- The client declares its types as classes, but these are plain data.
import type {
  V1Container,
  V1EnvVar,
  V1ObjectMeta,
  V1PersistentVolumeClaim,
  V1Pod,
  V1PodSpec,
  V1Secret,
  V1Volume,
} from "@kubernetes/client-node";
import type { GapName } from "../../../boundary/policy/gaps.ts";
import type { Template } from "./template.ts";
import { NO_REDIRECTS_VARIABLE, REPLACEMENT_VARIABLE, SECRET_VARIABLES, type SecretValues } from "./wire.ts";

export const HUB_LABEL = "paddock/hub";
export const SESSION_LABEL = "paddock/session";

/** What all of a hub's sessions are made from. */
export interface Blueprint {
  template: Template;
  hubName: string;
  hubUrl: string;
  followsRedirects: boolean;
}

export interface Identity {
  id: string;
  /** Absent until the Secret exists. */
  secretUid?: string;
}

export const nameOf = (id: string): string => `paddock-${id}`;
const claimNameOf = (id: string, volume: V1Volume): string => `${nameOf(id)}-${volume.name}`;

function metadataOf(hubName: string, { id, secretUid }: Identity, own: V1ObjectMeta = {}): V1ObjectMeta {
  const name = nameOf(id);
  return {
    name,
    labels: { ...own.labels, "app.kubernetes.io/managed-by": "paddock", [HUB_LABEL]: hubName, [SESSION_LABEL]: id },
    annotations: own.annotations,
    ownerReferences: secretUid === undefined ? undefined : [{ apiVersion: "v1", kind: "Secret", name, uid: secretUid }],
  };
}

export function secretOf(
  { hubName }: Blueprint,
  id: string,
  { token, repository = "", ref = "" }: SecretValues,
): V1Secret {
  const encode = (text: string): string => Buffer.from(text).toString("base64");
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: metadataOf(hubName, { id }),
    immutable: true,
    data: { token: encode(token), repository: encode(repository), ref: encode(ref) },
  };
}

/** Kubernetes would delete an `ephemeral` volume with its pod. These claims last as long as the session. */
export function claimsOf({ template, hubName }: Blueprint, session: Identity): V1PersistentVolumeClaim[] {
  return (template.spec.volumes ?? []).flatMap((volume) => {
    const claim = volume.ephemeral?.volumeClaimTemplate;
    if (!claim) return [];
    const metadata = { ...metadataOf(hubName, session, claim.metadata), name: claimNameOf(session.id, volume) };
    return [{ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: claim.spec }];
  });
}

/** The default seccomp profile leaves Landlock. Its gaps are accepted as far as they open only the pod itself. */
function gapsOf({ hostNetwork, hostIPC, hostPID }: V1PodSpec): GapName[] {
  const gaps: GapName[] = ["protected_paths", "file_metadata", hostNetwork ? "proxy_port" : "shared_loopback"];
  if (!hostIPC) gaps.push("shared_memory");
  if (!hostPID) gaps.push("signals");
  return gaps;
}

function containerOf(
  { template, hubUrl, followsRedirects }: Blueprint,
  id: string,
  isReplacement: boolean,
): V1Container {
  const { container, spec } = template;
  // The kubelet expands $(NAME) in arguments and plain values, but not in what it takes from a Secret.
  const variables = Object.entries(SECRET_VARIABLES).map(([key, name]): V1EnvVar => ({
    name,
    valueFrom: { secretKeyRef: { name: nameOf(id), key } },
  }));
  if (isReplacement) variables.push({ name: REPLACEMENT_VARIABLE, value: "true" });
  if (!followsRedirects) variables.push({ name: NO_REDIRECTS_VARIABLE, value: "true" });
  const options = ["--pod", "--allow-hub-approvals", "-c", `sandbox.accept_gaps=[${gapsOf(spec).join(",")}]`];
  return {
    ...container,
    args: ["paddock", "join", hubUrl, ...options, ...(container.args ?? [])],
    env: [...(container.env ?? []), ...variables],
    // A crash then explains itself in the pod's status, and the hub needs no right to read logs.
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

export function podOf(blueprint: Blueprint, session: Identity, isReplacement: boolean): V1Pod {
  const { labels, annotations, spec } = blueprint.template;
  const { securityContext, containers, volumes = [] } = spec;
  const withClaim = (volume: V1Volume): V1Volume =>
    volume.ephemeral
      ? { name: volume.name, persistentVolumeClaim: { claimName: claimNameOf(session.id, volume) } }
      : volume;
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: metadataOf(blueprint.hubName, session, { labels, annotations }),
    spec: {
      ...spec,
      restartPolicy: "Always",
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      // Otherwise the kubelet changes the mode of every file for each new pod.
      securityContext: { fsGroupChangePolicy: "OnRootMismatch", ...securityContext },
      containers: [containerOf(blueprint, session.id, isReplacement), ...containers.slice(1)],
      volumes: volumes.map(withClaim),
    },
  };
}
