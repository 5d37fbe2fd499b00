import { existsSync } from "node:fs";
import { PaddockError } from "../../base/errors.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { entryPoint } from "../../os/locations.ts";
import { browserReplySchema, type BrowserReply, type BrowserRequest } from "../../protocol/browser.ts";
import { HelperProcess } from "./worker-process.ts";

// The headless shell comes first: it needs no Unix socket, and so runs on Landlock too.
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

/** The session's side of the browser, which starts with the first page. */
export class Browser {
  readonly #sandbox: Sandbox;
  readonly #settings: Settings["browser"];
  #process: HelperProcess | undefined;

  constructor(sandbox: Sandbox, settings: Settings["browser"]) {
    this.#sandbox = sandbox;
    this.#settings = settings;
  }

  #start(): HelperProcess {
    const sandbox = this.#sandbox;
    if (sandbox.backend?.name === "none")
      throw new PaddockError("denied_by_policy", "The browser runs only inside a sandbox.", "The backend is none.");
    const installed = [...NAMES.map(sandbox.launchers.find), ...MAC_APPS].find((path) => path && existsSync(path));
    const executable = this.#settings.executable ?? installed;
    if (!executable)
      throw new PaddockError(
        "command_not_found",
        "Chromium is not installed.",
        "Install it, or set browser.executable.",
      );
    if (sandbox.backend?.name === "landlock" && !/headless/.test(executable))
      throw new PaddockError(
        "sandbox_setup_failed",
        "Chromium needs a Unix socket, and Landlock allows none.",
        "Install chromium-headless-shell, or name a headless shell in browser.executable.",
      );
    const argv = [process.execPath, entryPoint("browser"), executable];
    return new HelperProcess("browser", (stdio) =>
      sandbox.spawn({ argv, cwd: sandbox.host.workspace, stdio, apart: true }),
    );
  }

  async request(request: BrowserRequest): Promise<BrowserReply> {
    if (!this.#settings.enabled)
      throw new PaddockError(
        "denied_by_policy",
        "The browser is off in this session.",
        "The person can set browser.enabled.",
      );
    await this.#sandbox.ready();
    if (!this.#process?.alive && request.operation !== "open")
      throw new PaddockError("not_found", "No page is open.", "browser_open opens one.");
    if (!this.#process?.alive) this.#process = this.#start();
    return browserReplySchema.parse(await this.#process.request(request));
  }

  async close(): Promise<void> {
    await this.#process?.retire();
  }
}
