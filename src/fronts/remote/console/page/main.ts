// The console, in the browser.
import type { Action, Control, Frame, Item, ServerState, Typed } from "../text/wire.ts";
import { button, byId, element, lineOf, row, section } from "./elements.ts";
import { requestView } from "./request.ts";

const MAX_LINES = 4000;
const RECONNECT_MS = 1500;
const STATE_MS = 5000;

const csrf = document.querySelector("header")?.dataset.csrf ?? "";
const picker = byId("session") as HTMLSelectElement;
const [timeline, requestPanel, status] = [byId("timeline"), byId("request"), byId("status")];
let socket: WebSocket | undefined;
let invitation = "";
const drawn = new Map<string, string>();

/** Redraws only on a change, so that a button is not replaced under a finger. */
function draw(id: string, from: unknown, build: () => HTMLElement[]): void {
  if (drawn.get(id) !== JSON.stringify(from)) byId(id).replaceChildren(...build());
  drawn.set(id, JSON.stringify(from));
}

function showTab(name: string): void {
  for (const tab of document.querySelectorAll<HTMLElement>("[data-tab]")) {
    tab.setAttribute("aria-pressed", String(tab.dataset.tab === name));
    byId(tab.dataset.tab ?? "").hidden = tab.dataset.tab !== name;
  }
  timeline.scrollTop = timeline.scrollHeight;
}

const type = (line: string, approval_id?: string): void =>
  socket?.send(JSON.stringify({ line, approval_id } satisfies Typed));

function controlsView({ mode, jobs, grants }: Frame): HTMLElement[] {
  const command = (label: string, line: string): HTMLElement => button(label, () => (type(line), showTab("timeline")));
  const rows = (controls: Control[], label: string): HTMLElement[] =>
    controls.map(({ title, command: line }) =>
      row(
        title,
        "",
        button(label, () => type(line)),
      ),
    );
  const input = Object.assign(element("input", ""), {
    placeholder: "/help",
    ariaLabel: "Command",
    autocapitalize: "off",
  });
  const form = element("form", "row", input, element("button", "", "Run"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    type(input.value.startsWith("/") ? input.value : "/help");
    showTab("timeline");
  });
  const toggle =
    mode === "yolo"
      ? command("Ask again", "/permission ask")
      : button("Stop asking", () => confirm("Allow every request until the session ends?") && type("/permission yolo"));
  return [
    element("div", "buttons", command("Show changes", "/diff"), command("Undo last step", "/undo")),
    section("Jobs", rows(jobs, "Stop"), "No job is running."),
    section("Grants", rows(grants, "Revoke"), "Nothing is granted."),
    section("Mode", [row(mode, "", toggle), form], ""),
  ];
}

function show(frame: Frame): void {
  const { lines, request, jobs, grants, mode } = frame;
  const atEnd = timeline.scrollHeight - timeline.scrollTop - timeline.clientHeight < 80;
  timeline.append(...lines.map(lineOf));
  while (timeline.childElementCount > MAX_LINES) timeline.firstElementChild?.remove();
  requestPanel.hidden = !request;
  draw("request", request?.id, () => (request ? requestView(request, (line) => type(line, request.id)) : []));
  draw("controls", [mode, jobs.map(({ title }) => title), grants], () => controlsView(frame));
  const live = request ? [] : jobs.slice(-2);
  draw("running", live, () =>
    live.flatMap(({ title, output = [] }) => [element("div", "cyan", `● ${title}`), ...output.map(lineOf)]),
  );
  status.textContent = [
    mode === "yolo" && "yolo: nothing is asked",
    request?.waiting && `${request.waiting} more waiting`,
  ]
    .filter(Boolean)
    .join(" · ");
  document.title = `${request ? "● " : ""}Paddock console`;
  if (atEnd) timeline.scrollTop = timeline.scrollHeight;
}

function connect(): void {
  socket?.close();
  requestPanel.hidden = true;
  drawn.delete("request");
  if (!picker.value) return void (status.textContent = "No session is offered.");
  const opened = new WebSocket(
    `${location.origin.replace(/^http/, "ws")}/console/live?session=${encodeURIComponent(picker.value)}`,
    csrf,
  );
  socket = opened;
  opened.addEventListener("open", () => timeline.replaceChildren());
  opened.addEventListener("message", ({ data }) => socket === opened && show(JSON.parse(String(data)) as Frame));
  opened.addEventListener("close", () => {
    if (socket !== opened) return;
    requestPanel.hidden = true;
    status.textContent = "Not connected. Trying again…";
    setTimeout(() => socket === opened && connect(), RECONNECT_MS);
  });
}

async function api<Reply>(path: string, action?: Action): Promise<Reply> {
  const response = await fetch(`/console/${path}`, {
    method: action ? "POST" : "GET",
    headers: { "X-CSRF-Token": csrf },
    body: action && JSON.stringify(action),
  });
  if (response.status === 401 || response.status === 403) location.reload();
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return (await response.json()) as Reply;
}

async function act(action: Action): Promise<void> {
  invitation = (await api<{ url?: string }>("action", action)).url ?? invitation;
  await refresh();
}

function serverView({ sessions, downloads, clients }: ServerState): HTMLElement[] {
  const rows = (items: Item[], action: Action["action"]): HTMLElement[] =>
    items.map(({ id, title, detail }) =>
      row(
        title,
        detail,
        button("Revoke", () => act({ action, id })),
      ),
    );
  return [
    section(
      "Machines",
      rows(
        sessions.filter(({ worker }) => worker),
        "revoke_worker",
      ),
      "None has joined.",
    ),
    element(
      "div",
      "buttons",
      button("Invite a machine", () => act({ action: "invite" })),
    ),
    ...(invitation
      ? [
          element("p", "dim", "Run this there, once, within 15 minutes:"),
          element("code", "", `paddock join ${invitation}`),
        ]
      : []),
    section("Download links", rows(downloads, "revoke_download"), "None is open."),
    section("Signed-in clients", rows(clients, "revoke_client"), "None is signed in."),
    element(
      "div",
      "buttons",
      button("Log out", () => act({ action: "log_out" })),
    ),
  ];
}

async function refresh(): Promise<void> {
  const state = await api<ServerState>("state");
  const chosen = picker.value;
  draw("session", state.sessions, () =>
    state.sessions.map(({ id, title, detail }) => new Option(`${title} · ${detail}`, id, false, id === chosen)),
  );
  draw("server", [state, invitation], () => serverView(state));
  if (picker.value !== chosen || !socket) connect();
}

for (const tab of document.querySelectorAll<HTMLElement>("[data-tab]"))
  tab.addEventListener("click", () => showTab(tab.dataset.tab ?? ""));
picker.addEventListener("change", connect);
// A lost connection shows through the WebSocket.
const refreshIfSeen = (): void => void (document.hidden || refresh().catch(() => {}));
setInterval(refreshIfSeen, STATE_MS);
refreshIfSeen();
