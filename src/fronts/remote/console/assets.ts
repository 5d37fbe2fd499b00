// The console's files. They hold no secret, and the login page and a home screen need them before any login.
import { readFileSync } from "node:fs";
import { Hono } from "hono";
import { entryPoint } from "../../../os/locations.ts";
import type { Web } from "../requests.ts";

const MANIFEST = {
  name: "Paddock",
  start_url: "/console",
  scope: "/console",
  display: "standalone",
  background_color: "#14161a",
  theme_color: "#14161a",
  icons: [{ src: "/console/icon.png", sizes: "512x512", type: "image/png", purpose: "any maskable" }],
};

export function assetRoutes(): Hono<Web> {
  const app = new Hono<Web>();
  const built = (extension: string): Uint8Array<ArrayBuffer> =>
    new Uint8Array(readFileSync(entryPoint("console-page").replace(/js$/, extension)));
  const files = [
    ["page.js", "text/javascript; charset=utf-8", built("js")],
    ["console-page.js.map", "application/json", built("js.map")],
    ["style.css", "text/css; charset=utf-8", built("css")],
    ["icon.png", "image/png", built("png")],
    ["manifest.json", "application/manifest+json", JSON.stringify(MANIFEST)],
  ] as const;
  for (const [name, type, body] of files)
    app.get(`/console/${name}`, (context) => context.body(body, 200, { "Content-Type": type }));
  return app;
}
