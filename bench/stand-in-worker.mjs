// A joined session with no process or sandbox of its own. To the hub it is a worker like any other.
import { once } from "node:events";
import { WebSocket } from "ws";

/** It answers each call with its name and `padding`, and shows an idle session on a screen. */
export async function joinStandIn(invitation, name, padding) {
  const offer = { id: name, machine: name, cwd: `/${name}`, browser: false };
  const { token } = await (await fetch(invitation, { method: "POST", body: JSON.stringify(offer) })).json();
  const address = new URL("/remote/connect", invitation.replace(/^http/, "ws"));
  const socket = new WebSocket(address, { headers: { Authorization: `Bearer ${token}` } });
  const send = (frame) => socket.send(JSON.stringify(frame));
  socket.on("message", (data) => {
    const { type, id } = JSON.parse(data);
    if (type === "call")
      send({ type: "result", id, result: { content: [{ type: "text", text: `${name}\n${padding}` }] } });
    if (type === "open_screen") send({ type: "update", id, update: { type: "caught_up", takes_calls: true } });
  });
  await once(socket, "open");
  return { id: name, name, close: () => socket.terminate() };
}
