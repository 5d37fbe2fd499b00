// Tells when something is mounted or unmounted. Linux only.
import { closeSync, openSync } from "node:fs";
import { native, pollReadable } from "./native.ts";

const createEpoll = native("int epoll_create1(int)");
const controlEpoll = native("int epoll_ctl(int, int, int, void *)");

const EPOLL_CLOEXEC = 0x80000;
const EPOLL_CTL_ADD = 1;
const EPOLLPRI = 0x2;

/** Returns the function that stops the watch. */
export function watchMounts(onChange: () => void): () => void {
  // The table signals a change as urgent data, for which Node cannot wait. An epoll of its own turns that into
  // readiness to read, once for each change.
  const table = openSync("/proc/self/mountinfo", "r");
  const epoll = createEpoll(EPOLL_CLOEXEC);
  controlEpoll(epoll, EPOLL_CTL_ADD, table, Uint32Array.of(EPOLLPRI, 0, 0, 0));
  const stopPolling = pollReadable(epoll, onChange);
  return () => {
    stopPolling();
    closeSync(epoll);
    closeSync(table);
  };
}
