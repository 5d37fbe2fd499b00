// The cluster as its administrator sees it. $KUBECONFIG names the bed's.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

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
export async function until(what, ask, seconds = 300) {
  const deadline = Date.now() + seconds * 1000;
  let cause;
  while (Date.now() < deadline) {
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
    await sleep(2000);
  }
  throw new Error(`Waited ${seconds} s in vain until ${what}.`, { cause });
}
