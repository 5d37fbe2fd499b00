import { randomBytes } from "node:crypto";
import { withWindowsDefaults } from "../../os/windows/paths.ts";
import type { CallTool } from "../../protocol/messages.ts";
import { Session, type SessionOptions } from "../../session/session.ts";
import { publish } from "../../session/publish.ts";
import { Claim } from "../../boundary/authority/sockets/claim.ts";
import { Registry } from "../../boundary/authority/sockets/registry.ts";
import { toolsOf } from "../../tools/index.ts";
import { endOnUnexpectedError } from "./unexpected-errors.ts";

/** 80 random bits. With no `-`, it is never taken for an option, and a double click selects it. */
export function randomSessionId(): string {
  return Array.from(randomBytes(16), (byte) => "abcdefghijkmnpqrstuvwxyz23456789".charAt(byte % 32)).join("");
}

export interface OpenSession {
  session: Session;
  callTool: CallTool;
}

export async function openSession(options: SessionOptions): Promise<OpenSession> {
  const { id, cwd, settings, locations } = options;
  // First, so that a second session under a live id touches nothing of the first.
  const claim = new Claim(new Registry(locations), id, cwd, settings.browser.enabled);
  const session = new Session(
    process.platform === "win32"
      ? { ...options, inherited: withWindowsDefaults(options.inherited, process.env) }
      : options,
  );
  endOnUnexpectedError(session);
  const callTool = toolsOf(session.tools);
  await publish(session, claim, locations, callTool);
  void session.start();
  return { session, callTool };
}
