// The way in for `paddock serve --kubernetes`. Nothing else loads the Kubernetes client.
import { posix } from "node:path";
import { isLoopbackHost } from "../../../boundary/egress/addresses.ts";
import type { Variables } from "../../../boundary/policy/environment.ts";
import { normalizeHost } from "../../../boundary/policy/hosts.ts";
import type { Locations } from "../../../os/locations.ts";
import { randomSessionId } from "../../../session/random-id.ts";
import type { SignIns } from "../oauth/sign-ins.ts";
import type { Hub } from "../workers/hub.ts";
import { Cluster } from "./cluster.ts";
import { SessionObjects } from "./objects.ts";
import { PodSessions } from "./pod-sessions.ts";
import { addressOfHub, readPodSettings } from "./settings.ts";
import { PodStore } from "./store.ts";
import { readTemplate } from "./template.ts";
import { PROJECT_FOLDER } from "./wire.ts";

export interface ListeningServer {
  hub: Hub;
  signIns: SignIns;
  host: string;
  localUrl: string;
  publicUrl: string | undefined;
}

export interface Kubernetes {
  namespace: string;
  /** The name by which pods call the hub, if it is not one that the server knows anyway. */
  hubHost: string | undefined;
  open: (server: ListeningServer) => PodSessions;
}

/** Checks all that can be checked before the server listens. */
export async function prepareKubernetes(
  file: string,
  variables: Variables,
  locations: Locations,
  warn: (text: string) => void,
): Promise<Kubernetes> {
  const settings = readPodSettings(variables);
  const template = readTemplate(file);
  const cluster = new Cluster(template.namespace, settings.requestMs);
  const store = new PodStore(locations, cluster.namespace, settings.hubName);
  const followsRedirects = settings.repositoryHosts.includes("*");
  const objectsFor = (hubUrl: string): SessionObjects =>
    new SessionObjects(cluster, { template, hubName: store.hubName, hubUrl, followsRedirects });
  // The port is not known yet, and makes no difference to the check.
  await objectsFor("http://localhost").check(randomSessionId(), warn);
  const { workingDir } = template.container;
  if (!template.keepsFiles)
    warn(
      `${file} mounts no ephemeral volume at ${workingDir}, so a session loses its files if its pod is deleted or evicted.`,
    );

  function open({ hub, signIns, host, localUrl, publicUrl }: ListeningServer): PodSessions {
    const hubUrl = settings.hubUrl ?? publicUrl ?? addressOfHub(host, localUrl);
    if (isLoopbackHost(normalizeHost(new URL(hubUrl).hostname) ?? "") && !template.spec.hostNetwork)
      warn(`Pods will look for the hub at ${hubUrl}, which is their own loopback. Set --host or PADDOCK_HUB_URL.`);
    const cwd = posix.join(workingDir, PROJECT_FOLDER);
    return new PodSessions({ hub, signIns, objects: objectsFor(hubUrl), store, settings, hubUrl, cwd, warn });
  }
  return { namespace: cluster.namespace, hubHost: settings.hubUrl && new URL(settings.hubUrl).hostname, open };
}
