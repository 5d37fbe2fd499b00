import { randomUUID } from "node:crypto";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { clientName } from "../../protocol/messages.ts";
import type { Routes } from "./routing.ts";
import { type Caller, createServer } from "./server.ts";
import { StdioTransport } from "./stdio-transport.ts";

/** Serves MCP on this process's streams. Resolves when the client has gone. */
export function serveOverStdio(routes: Routes): Promise<void> {
  return new Promise((resolve) => {
    const transport = new StdioTransport(process.stdin, process.stdout, resolve);
    // A process serves one client.
    const id = randomUUID();
    const caller: Caller = {
      identify: (claimedName) => ({ id, name: clientName(claimedName) }),
      isGone: () => transport.closed,
    };
    serveStdio(() => createServer(routes, caller), { transport });
  });
}
