import { withWindowsDefaults } from "../../os/windows/paths.ts";
import type { CallTool } from "../../protocol/messages.ts";
import { Session } from "../../session/session.ts";
import type { SessionOptions } from "../../session/wiring.ts";
import { recordClients } from "../../session/archive.ts";
import { noticeClients } from "../../session/clients.ts";
import { type Peers, publish } from "../../session/publish.ts";
import { Claim } from "../../boundary/authority/sockets/claim.ts";
import { type Lifetime, Registry } from "../../boundary/authority/sockets/registry.ts";
import { toolsOf } from "../../tools/index.ts";
import { endOnUnexpectedError } from "./unexpected-errors.ts";

export interface OpenSession {
  session: Session;
  callTool: CallTool;
  peers: Peers;
}

export async function openSession(options: SessionOptions, lifetime?: Lifetime): Promise<OpenSession> {
  const { id, cwd, settings, locations } = options;
  // First, so that a second session under a live id touches nothing of the first.
  const claim = new Claim(new Registry(locations), {
    id,
    cwd,
    browser: settings.browser.enabled,
    lifetime,
    state: locations.state,
  });
  const session = new Session(
    process.platform === "win32"
      ? { ...options, inherited: withWindowsDefaults(options.inherited, process.env) }
      : options,
  );
  endOnUnexpectedError(session);
  const callTool = noticeClients(toolsOf(session.tools), session.timeline, (names) =>
    recordClients(locations, id, names),
  );
  const peers = await publish(session, claim, locations, callTool);
  void session.start();
  return { session, callTool, peers };
}
