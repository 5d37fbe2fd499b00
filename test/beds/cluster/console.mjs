// The person at the hub's console. This speaks to the hub as the console's page does.
import { once } from "node:events";
import { WebSocket } from "ws";
import { BASE, HOST } from "../clients.mjs";
import { until } from "./kubectl.mjs";

async function logIn(site) {
  const [Cookie] = (await site.sendPin("/console/login")).headers.get("set-cookie").split(";");
  const page = await (await site.get("/console", { headers: { Cookie } })).text();
  const [, csrf] = /data-csrf="([^"]+)"/.exec(page);
  return new WebSocket(`wss://${HOST}/console/events`, csrf, { ...site.tls, origin: BASE, headers: { Cookie } });
}

/** Logs in, and gives `use` the controls of one session. */
export async function inConsole(site, session, use) {
  const socket = await logIn(site);
  const outcomes = new Map();
  let live;
  let lastId = 0;
  socket.on("message", (data) => {
    const frame = JSON.parse(data);
    if (frame.type === "outcome") outcomes.set(frame.id, frame);
    for (const summary of frame.sessions ?? []) if (summary.id === session) live = summary.live;
  });

  async function call(wanted) {
    const id = ++lastId;
    socket.send(JSON.stringify({ type: "call", id, session, call: wanted }));
    const { value, error } = await until(`the console answers ${wanted.type}`, () => outcomes.get(id));
    if (error) throw new Error(error.message);
    return value;
  }

  /** Waits for a request, allows it, and returns it. */
  async function allow() {
    const request = await until("a request reaches the console", () => live?.requests[0]);
    await call({ type: "answer", approval_id: request.approval_id, allow: true });
    return request;
  }

  try {
    await once(socket, "open");
    await until("the console shows the session", () => live);
    return await use({ call, allow, sandbox: live.sandbox });
  } finally {
    socket.terminate();
  }
}
