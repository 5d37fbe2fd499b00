// What MXC can do on this Windows, as its own probe tells. The probe only reads, and needs no administrator.
import { execFile } from "node:child_process";
import { win32 } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { messageOf, PaddockError } from "../../../base/errors.ts";
import { parseJson } from "../../../base/json.ts";
import { clip } from "../../../base/text.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";

export interface WindowsHost {
  /** Where this is false, MXC rejects a request that opens the host's loopback. */
  allowsHostLoopback: boolean;
  notes: string[];
}

const MAX_SHOWN_LENGTH = 500;

const probeSchema = z.object({
  tier: z.string(),
  warnings: z.array(z.string()),
  probes: z.object({
    baseContainerSupportsDenyPaths: z.boolean(),
    baseContainerSupportsIngressHostLoopbackAllow: z.boolean(),
  }),
});

function probeFailed(cause: string): PaddockError {
  return new PaddockError(
    "sandbox_setup_failed",
    `MXC could not examine this Windows: ${clip(cause.trim(), MAX_SHOWN_LENGTH)}`,
    "It needs Windows 11 24H2 or later.",
  );
}

/** `programs` is the folder of the SDK's programs. */
export function readWindowsHost(output: string, programs: string): WindowsHost {
  const probe = probeSchema.safeParse(parseJson(output)).data;
  if (!probe) throw probeFailed(output || "its probe printed nothing.");
  const lacks = (step: string): boolean => probe.warnings.some((text) => text.includes(`wxc-host-prep ${step}`));
  const howTo = (step: string): string =>
    `In PowerShell as an administrator, run: & "${win32.join(programs, "wxc-host-prep.exe")}" ${step}`;
  if (lacks("prepare-system-drive"))
    throw new PaddockError(
      "sandbox_setup_failed",
      "This Windows is not prepared for MXC, so Node and PowerShell cannot start in it.",
      howTo("prepare-system-drive"),
    );

  // Paddock always denies some paths. A base container that cannot do so is passed over for an AppContainer.
  const isBaseContainer = probe.tier === "base-container" && probe.probes.baseContainerSupportsDenyPaths;
  const allowsHostLoopback = isBaseContainer && probe.probes.baseContainerSupportsIngressHostLoopbackAllow;
  const notes: string[] = [];
  // Windows undoes this step at each boot. Most commands work without it, so it does not cost the sandbox.
  if (lacks("prepare-null-device"))
    notes.push(`Commands cannot open NUL until this is done, once after each boot. ${howTo("prepare-null-device")}`);
  if (!allowsHostLoopback)
    notes.push("On this Windows, MXC keeps the host's loopback closed even with `sandbox.network: enabled`.");
  return { allowsHostLoopback, notes };
}

export async function probeWindowsHost(programs: string): Promise<WindowsHost> {
  const options = { cwd: programs, timeout: LAUNCH_TIMEOUT_MS, windowsHide: true };
  const { stdout } = await promisify(execFile)(win32.join(programs, "wxc-exec.exe"), ["--probe"], options).catch(
    (error: unknown) => {
      throw probeFailed(messageOf(error));
    },
  );
  return readWindowsHost(stdout, programs);
}
