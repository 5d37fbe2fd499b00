// The bed's network namespace holds the control plane and one link to the VM. No route leads anywhere else.
import { run } from "../host.mjs";

export const LINK = "bed0";
export const CONTROL_PLANE = "192.0.2.1";
export const NODE = "192.0.2.2";
export const PODS = "10.244.0.0/24";
export const SERVICES = "10.96.0.0/24";
/** The first address of the services is always the API server's. */
export const API_SERVICE = "10.96.0.1";

export function setUpNetwork() {
  run("ip", ["link", "set", "lo", "up"]);
  run("ip", ["tuntap", "add", LINK, "mode", "tap"]);
  run("ip", ["address", "add", `${CONTROL_PLANE}/24`, "dev", LINK]);
  run("ip", ["link", "set", LINK, "up"]);
  for (const range of [PODS, SERVICES]) run("ip", ["route", "add", range, "via", NODE]);
}
