// Where a stand-in is looked for, and replaced. A token goes only into a header that a server reads as a login: in any
// other it could be stored, and read back later in a form that no cleaning finds.

// prettier-ignore
const LOGIN_HEADERS = [
  "authorization", "x-api-key", "api-key", "apikey", "x-goog-api-key", "private-token", "job-token", "x-auth-token",
  "x-access-token", "x-api-token", "x-vault-token", "x-nuget-apikey", "x-jfrog-art-api",
];
/** With one of these, a server may act on another method, path or host than the one that was checked. */
export const REROUTING_HEADER =
  /^(x-(http-)?method(-override)?|x-(original|rewrite|forwarded)-(url|uri|host|prefix)|forwarded)$/;

const BASIC = /^(basic +)([a-z\d+/]+=*)$/i;

export function isLoginHeader(name: string, others: readonly string[]): boolean {
  return LOGIN_HEADERS.includes(name) || others.includes(name);
}

function loginIn(value: string): string | undefined {
  const [, , encoded] = BASIC.exec(value) ?? [];
  return encoded && Buffer.from(encoded, "base64").toString("latin1");
}

export function holdsStandIn(value: string, standIn: string): boolean {
  return value.includes(standIn) || loginIn(value)?.includes(standIn) === true;
}

export function withToken(value: string, standIn: string, token: string): string {
  const swap = (text: string): string => text.split(standIn).join(token);
  const login = value.includes(standIn) ? undefined : loginIn(value);
  return login === undefined ? swap(value) : `Basic ${Buffer.from(swap(login), "latin1").toString("base64")}`;
}
