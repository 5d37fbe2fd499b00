import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Routes } from "./routing.ts";
import { createServer } from "./server.ts";
import { StdioTransport } from "./stdio-transport.ts";

/** Serves MCP on this process's streams. Resolves when the client has gone. */
export function serveOverStdio(routes: Routes): Promise<void> {
  return new Promise((resolve) => {
    const transport = new StdioTransport(process.stdin, process.stdout, resolve);
    serveStdio(() => createServer(routes, { isGone: () => transport.closed }), { transport });
  });
}
