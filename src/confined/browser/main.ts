// Drives Chromium from inside the sandbox, so a page can reach only what a command can.
import { Queue } from "../../base/async.ts";
import type { BrowserRequest, WorkerReply } from "../../protocol/browser.ts";
import { serveRequests } from "../serve.ts";
import { browserError, Driver, type PageRequest } from "./driver.ts";
import { launch } from "./launch.ts";

const queue = new Queue();
let driver: Driver | undefined;

async function answer(request: PageRequest): Promise<WorkerReply> {
  try {
    driver ??= new Driver(await launch(process.argv[2]));
    return await driver.answer(request);
  } catch (error) {
    throw browserError(error);
  }
}

process.stdin.on("end", () => process.exit());
serveRequests<BrowserRequest>((request): WorkerReply | Promise<WorkerReply> => {
  if (request.operation === "describe") return { url: "", content: driver?.describe(request.ref) ?? request.ref };
  return queue.run(() => answer(request));
});
