import { tmpdir } from "node:os";
import { type BrowserContext, chromium } from "playwright-core";

export const ACTION_MS = 10_000;
export const LOAD_MS = 30_000;

// Chromium's own calls home would each put a question to the person.
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-pings",
  "--disable-domain-reliability",
  "--disable-crash-reporter",
  "--gaia-url=http://127.0.0.1:1",
  "--gcm-checkin-url=http://127.0.0.1:1",
  "--google-base-url=http://127.0.0.1:1",
  "--component-updater=url-source=http://127.0.0.1:1",
];

export async function launch(executablePath: string | undefined): Promise<BrowserContext> {
  const server = process.env.https_proxy;
  const browser = await chromium.launch({
    executablePath,
    // Chromium goes to the loopback directly, and so finds the sandbox's own servers. Their pages may call it 0.0.0.0.
    args: [...QUIET, ...(server ? [`--proxy-server=${server}`, "--proxy-bypass-list=0.0.0.0;[::]"] : [])],
    env: { ...process.env, XDG_CONFIG_HOME: tmpdir(), HOME: tmpdir() },
  });
  browser.on("disconnected", () => process.exit(1));
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, acceptDownloads: false });
  context.setDefaultTimeout(ACTION_MS);
  return context;
}
