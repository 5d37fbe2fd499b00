// What a session's pod and its hub agree on, beyond what any worker and hub do.
import * as z from "zod";
import { failureSchema } from "../../../protocol/results.ts";
import { offerSchema } from "../workers/wire.ts";

/** The pod's variables that come from its Secret, by their keys there. */
export const SECRET_VARIABLES = {
  token: "PADDOCK_POD_TOKEN",
  repository: "PADDOCK_POD_REPOSITORY",
  ref: "PADDOCK_POD_REF",
} as const;
export type SecretValues = { token: string; repository?: string; ref?: string };

/** Set in a pod that takes the place of an earlier one, whose files it should find. */
export const REPLACEMENT_VARIABLE = "PADDOCK_POD_IS_REPLACEMENT";

/** Set where only some hosts may be cloned from, since a redirect could lead to any other. */
export const NO_REDIRECTS_VARIABLE = "PADDOCK_POD_NO_REDIRECTS";

/** Below the container's working folder, which is one volume. */
export const PROJECT_FOLDER = "project";

/** How a pod's start goes, which it tells the hub before it connects. */
export const reportSchema = z.discriminatedUnion("state", [
  z.object({ state: z.literal("cloning") }),
  z.object({ state: z.literal("failed"), error: failureSchema }),
  offerSchema.pick({ cwd: true, browser: true }).extend({ state: z.literal("ready") }),
]);
export type Report = z.output<typeof reportSchema>;

/** The hub's own call, which no client can make: how long has nothing run or waited? */
export const READ_IDLE_TIME = "paddock/read_idle_time";
export const idleTimeSchema = z.object({ idle_ms: z.number().min(0) });
