// Every page is built with `html`, which escapes what is put into it, and runs no script but the console's own file.
import { html } from "hono/html";
import { visible } from "../../base/text.ts";
import type { PinRefusal } from "./limits.ts";
import type { WebContext } from "./requests.ts";

export type Html = ReturnType<typeof html>;

export async function page(
  context: WebContext,
  title: string,
  body: Html,
  status: 200 | 400 | 401 | 404 | 429 = 200,
): Promise<Response> {
  return context.html(
    await html`<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <title>${title}</title>
          <link rel="stylesheet" href="/console/style.css" />
          <link rel="manifest" href="/console/manifest.json" />
          <link rel="icon" href="/console/icon.png" />
          <link rel="apple-touch-icon" href="/console/icon.png" />
        </head>
        <body>
          ${body}
        </body>
      </html>`,
    status,
  );
}

export function messagePage(
  context: WebContext,
  title: string,
  text: string,
  status: 200 | 400 | 404 | 429,
): Promise<Response> {
  return page(
    context,
    title,
    html`<main class="card">
      <h1>${title}</h1>
      <p>${visible(text)}</p>
    </main>`,
    status,
  );
}

/** A page that asks for the admin PIN, again if it was refused. */
export function pinPage(
  context: WebContext,
  title: string,
  action: string,
  parts: { intro: Html; buttons: Html },
  refusal?: PinRefusal,
): Promise<Response> {
  if (refusal?.retryAfter) context.header("Retry-After", String(refusal.retryAfter));
  const body = html`<main class="card">
    <form method="post" action="${action}">
      <h1>${title}</h1>
      ${parts.intro}
      <label>Admin PIN <input name="pin" type="password" autocomplete="current-password" required autofocus /></label>
      ${refusal ? html`<p class="red" role="alert">${refusal.message}</p>` : ""}
      <div class="buttons">${parts.buttons}</div>
    </form>
  </main>`;
  return page(context, title, body, refusal?.status);
}
