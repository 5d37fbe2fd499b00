import { expect, test } from "vitest";
import { counter, DeadlineError, Requests } from "../../src/base/requests.ts";

test("replies find their requests in any order, and others are ignored", async () => {
  const requests = new Requests(counter());
  const [sent, progress] = [[], []];
  const first = requests.send((id) => sent.push(id), { onProgress: (message) => progress.push(message) });
  const second = requests.send((id) => sent.push(id));
  requests.resend();
  requests.resolve(3, "forged");
  requests.progress(1, "half");
  requests.reject(2, new Error("two"));
  requests.resolve(1, "one");
  await expect(second).rejects.toThrow("two");
  expect(await first).toBe("one");
  requests.resend();
  expect(sent).toEqual([1, 2, 1, 2]);
  expect(progress).toEqual(["half"]);
});

test("when the peer goes, pending and later requests fail", async () => {
  const requests = new Requests(counter());
  const gone = new Error("gone");
  const pending = requests.send(() => {});
  requests.close(gone);
  await expect(pending).rejects.toBe(gone);
  await expect(requests.send(() => expect.unreachable())).rejects.toBe(gone);
});

test("a missed deadline has a class of its own", async () => {
  await expect(new Requests(counter()).send(() => {}, { deadlineMs: 1 })).rejects.toBeInstanceOf(DeadlineError);
});

test("a cancel is sent after its request, and never after the reply", async () => {
  const requests = new Requests(counter());
  const sent = [];
  const send = (signal) =>
    requests.send((id) => sent.push(`call ${id}`), { cancel: { signal, transmit: (id) => sent.push(`cancel ${id}`) } });
  const [during, after] = [new AbortController(), new AbortController()];
  const replies = [send(AbortSignal.abort()), send(during.signal), send(after.signal)];
  during.abort();
  for (const id of [1, 2, 3]) requests.resolve(id, id);
  expect(await Promise.all(replies)).toEqual([1, 2, 3]);
  after.abort();
  expect(sent).toEqual(["call 1", "cancel 1", "call 2", "call 3", "cancel 2"]);
});
