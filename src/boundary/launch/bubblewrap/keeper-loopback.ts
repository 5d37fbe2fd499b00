import type { ChildProcess } from "node:child_process";
import type { Server, Socket } from "node:net";
import { type Deferred, deferred } from "../../../base/async.ts";
import type { Loopback } from "../../../os/loopback.ts";
import type { KeeperReply, KeeperRequest } from "./keeper-main.ts";

/** The loopback inside a keeper, whose sockets it hands over its IPC channel. */
export function loopbackOf(keeper: ChildProcess): Loopback {
  const pending = new Map<number, Deferred<unknown>>();
  let lastId = 0;
  const fail = (id: number, code: string): void => pending.get(id)?.reject(Object.assign(new Error(code), { code }));
  keeper.on("message", ({ id, errno }: KeeperReply, handle) => {
    if (handle) pending.get(id)?.resolve(handle);
    else fail(id, errno ?? "ECONNRESET");
  });
  keeper.on("disconnect", () => pending.forEach((_, id) => fail(id, "EPIPE")));

  function request<Handle>(action: KeeperRequest["action"], port: number): Promise<Handle> {
    const id = ++lastId;
    const reply = deferred<unknown>();
    pending.set(id, reply);
    keeper.send({ id, action, port } satisfies KeeperRequest, (error) => error && fail(id, "EPIPE"));
    return reply.promise.finally(() => pending.delete(id)) as Promise<Handle>;
  }
  return {
    isPrivate: true,
    listen: (port) => request<Server>("listen", port),
    connect: async (port) => Object.assign(await request<Socket>("connect", port), { allowHalfOpen: true }),
  };
}
