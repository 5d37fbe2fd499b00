/** An error as RFC 6749 words it. */
export class OAuthError extends Error {
  readonly error: string;
  readonly status: 400 | 401 | 429;

  constructor(error: string, description: string, status: OAuthError["status"] = 400) {
    super(description);
    this.error = error;
    this.status = status;
  }
}

/** The parameters of a query or a form. One that is empty is absent, and none may come twice. */
export function parametersOf(text: string): Record<string, string | undefined> {
  const entries = [...new URLSearchParams(text)].filter(([, value]) => value !== "");
  if (new Set(entries.map(([name]) => name)).size < entries.length)
    throw new OAuthError("invalid_request", "A parameter is given twice.");
  return Object.fromEntries(entries);
}
