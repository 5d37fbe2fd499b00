// The console has its own login, kept in a cookie. No bearer token is ever looked at here.
import type { IncomingMessage } from "node:http";
import { deleteCookie, setCookie } from "hono/cookie";
import { parse as parseCookies } from "hono/utils/cookie";
import type { WebSocket } from "ws";
import { digestOf, isSecret, randomToken } from "../../../base/secrets.ts";
import type { WebContext } from "../requests.ts";

const COOKIE = "paddock_console";
const COOKIE_PATH = "/console";
const LOGIN_SECONDS = 12 * 3600;

export interface Login {
  key: string;
  csrf: string;
  sockets: Set<WebSocket>;
  /** The URL of the last invitation that it made. */
  invitation?: string;
}

export class Logins {
  readonly #logins = new Map<string, Login>();

  /** With `csrf`, only a login whose page gave out that token. */
  find({ headers }: IncomingMessage, csrf?: string): Login | undefined {
    const login = this.#logins.get(digestOf(parseCookies(headers.cookie ?? "", COOKIE)[COOKIE] ?? ""));
    return login && (csrf === undefined || isSecret(csrf, login.csrf)) ? login : undefined;
  }

  begin(context: WebContext, secure: boolean): void {
    const token = randomToken();
    const login = { key: digestOf(token), csrf: randomToken(), sockets: new Set<WebSocket>() };
    this.#logins.set(login.key, login);
    setTimeout(() => this.#drop(login), LOGIN_SECONDS * 1000).unref();
    setCookie(context, COOKIE, token, {
      httpOnly: true,
      sameSite: "Strict",
      path: COOKIE_PATH,
      maxAge: LOGIN_SECONDS,
      secure,
    });
  }

  end(context: WebContext, login: Login): void {
    this.#drop(login);
    deleteCookie(context, COOKIE, { path: COOKIE_PATH });
  }

  #drop({ key, sockets }: Login): void {
    this.#logins.delete(key);
    for (const socket of sockets) socket.close();
  }
}
