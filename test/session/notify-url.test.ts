import { createServer } from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseConfig } from "../../src/boundary/policy/config/parse.ts";
import { deniesOf } from "../../src/boundary/policy/config/layers.ts";
import { notifyUrl } from "../../src/session/notify-url.ts";
import { Timeline } from "../../src/session/timeline.ts";
import { eventually, openSession } from "../support/agent.ts";
import { makeCertificate, makeWorld } from "../support/world.ts";

test("a waiting request is told over HTTPS, through the host's proxy, with no details", async () => {
  const world = makeWorld();
  const { key, cert, certFile } = await makeCertificate(world, "notify.test");
  const posts = [];
  const server = createServer({ key, cert }, async (request, response) => {
    posts.push([request.method, request.url, request.headers.authorization, await text(request)]);
    response.end();
  });
  const port = await world.listen(server);
  const proxy = await world.webServer();
  proxy.server.on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const env = { https_proxy: `http://127.0.0.1:${proxy.port}`, NODE_EXTRA_CA_CERTS: certFile };
  const flags = ["-c", "session.notify_url=https://me:p%40ss@notify.test/topic?a=1"];
  const { asking } = await openSession(world, flags, { env });
  await asking("n", "request_access", { reason: "private words", write: [world.outside] });
  await eventually(() => posts.length > 0);
  expect(posts).toEqual([
    ["POST", "/topic?a=1", `Basic ${btoa("me:p@ss")}`, "Paddock: a request is waiting for your answer."],
  ]);
});

test("a burst shares a message, and a failure is one warning without the path", async () => {
  const world = makeWorld();
  const replies = [];
  const { port, seen } = await world.webServer((_, response) => replies.push(response));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const timeline = new Timeline();
  const warnings = [];
  timeline.subscribe((event) => event.type === "notice" && warnings.push(event.text));
  const env = { http_proxy: `http://127.0.0.1:${port}` };
  notifyUrl("http://notify.test/secret", timeline, env, new AbortController().signal);
  const ask = (approval_id, type = "approval_requested", kind = "grant") => timeline.emit({ type, approval_id, kind });
  async function reply(number, status) {
    const response = await eventually(() => replies[number - 1]);
    const { socket } = response.req;
    if (status) response.writeHead(status, { Location: "/elsewhere" }).end();
    else vi.advanceTimersByTime(10_000);
    await eventually(() => socket.destroyed);
    vi.advanceTimersByTime(30_000);
  }

  ask("yolo", "approval_skipped");
  ask("own", "approval_requested", "undo");
  for (const id of ["a", "b", "c"]) ask(id);
  await reply(1, 302);
  await reply(2, 500);
  ask("d");
  ask("answered");
  ask("answered", "approval_resolved");
  await reply(3, 204);
  ask("e");
  await reply(4, undefined);
  expect(seen.map(({ url }) => url)).toEqual(Array(4).fill("http://notify.test/secret"));
  expect(warnings).toEqual([
    "session.notify_url: notify.test was not told that a request waits: it answered 302, and redirects are not followed.",
    "session.notify_url: notify.test was not told that a request waits: no answer in 10 seconds.",
  ]);
});

test("a bad URL is an error with its line, and an untrusted file's is left out", () => {
  for (const url of ["notify.test/a", "ftp://notify.test", "https://", "http://a b"])
    expect(() => parseConfig(`session:\n  notify_url: ${url}`, "file")).toThrow(
      /^file:2: session.notify_url: expected an/,
    );
  expect(deniesOf(parseConfig("session: {notify_url: 'http://notify.test'}", "file")).session).toBeUndefined();
});
