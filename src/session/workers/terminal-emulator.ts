import * as z from "zod";
import type { ProcessTree } from "../../boundary/launch/backend.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { entryPoint } from "../../os/locations.ts";
import type { TerminalSize } from "../../os/pty.ts";
import {
  MAX_TERMINAL_REPORTS_LENGTH,
  MAX_TERMINAL_TEXT_LENGTH,
  type TerminalReply,
  type TerminalRequest,
} from "../../protocol/terminal.ts";
import { HelperProcess } from "./worker-process.ts";

// Past this the emulator ends, and its job gets a new one.
const MEMORY_LIMITS = ["--max-old-space-size=128", "--max-semi-space-size=4"];

const replySchema = z.object({
  text: z.string().max(MAX_TERMINAL_TEXT_LENGTH),
  pending: z.string().max(MAX_TERMINAL_TEXT_LENGTH),
  reports: z.string().max(MAX_TERMINAL_REPORTS_LENGTH),
});

export interface Emulator {
  write(bytes: Buffer, flushed: boolean): Promise<TerminalReply>;
  /** Ends it at once, even in the middle of a write. */
  close(): void;
}

/** Starts the confined terminal emulator for one job. Its replies are untrusted. */
export function startEmulator(sandbox: Sandbox, { rows, columns }: TerminalSize): Emulator {
  const argv = [process.execPath, ...MEMORY_LIMITS, entryPoint("terminal"), String(rows), String(columns)];
  let starting: Promise<ProcessTree> | undefined;
  const helper = new HelperProcess("terminal emulator", (stdio) => {
    starting = sandbox.spawnHelper({ argv, stdio, outlivesGrants: true });
    return starting;
  });
  return {
    async write(bytes, flushed) {
      const request: TerminalRequest = { bytes: bytes.toString("base64"), flushed };
      return replySchema.parse(await helper.request(request));
    },
    close() {
      // A start that fails is reported by `write`.
      starting?.then((tree) => tree.stop()).catch(() => {});
    },
  };
}
