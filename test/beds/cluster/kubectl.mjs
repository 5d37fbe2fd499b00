// The cluster as its administrator sees it. $KUBECONFIG names the bed's.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const PATIENCE_MINUTES = 15;

/** Returns the output, and throws if it fails. */
export async function kubectl(args, input = "") {
  const running = promisify(execFile)("kubectl", args, { maxBuffer: 2 ** 26 });
  running.child.stdin.end(input);
  return (await running).stdout.trim();
}

export const get = async (...args) => JSON.parse(await kubectl(["get", "--output=json", ...args]));

export const apply = (...items) =>
  kubectl(["apply", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));

/** Asks again until the answer is truthy, and returns it. An error counts as no answer yet. */
export async function until(what, ask) {
  const deadline = Date.now() + PATIENCE_MINUTES * 60_000;
  let cause;
  while (Date.now() < deadline) {
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
    await sleep(1000);
  }
  throw new Error(`Waited ${PATIENCE_MINUTES} minutes in vain until ${what}.`, { cause });
}
