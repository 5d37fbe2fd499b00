// A dialog stays open until the agent answers it. Its page stands still meanwhile, so whatever waits for a page also
// waits for a dialog.
import type { BrowserContext, Dialog } from "playwright-core";
import { deferred } from "../../base/async.ts";
import { PaddockError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import type { DialogAnswer } from "../../protocol/browser.ts";
import type { EventLog } from "./event-log.ts";

function describe(dialog: Dialog): string {
  if (dialog.type() === "beforeunload") return "beforeunload (leave this page?)";
  const preset = dialog.defaultValue() && `, default ${JSON.stringify(clip(dialog.defaultValue(), 100))}`;
  return `${dialog.type()} ${JSON.stringify(clip(dialog.message(), 400))}${preset}`;
}

export class Dialogs {
  readonly #log: EventLog;
  #open: Dialog[] = [];
  #opened = deferred<undefined>();
  #told: Dialog | undefined;
  /** The answer for the next dialog, given before it has opened. */
  prepared: DialogAnswer | undefined;

  constructor(context: BrowserContext, log: EventLog) {
    this.#log = log;
    context.on("dialog", (dialog) => this.#onOpen(dialog));
  }

  #onOpen(dialog: Dialog): void {
    const { prepared } = this;
    this.prepared = undefined;
    if (prepared) return void this.#close(dialog, prepared);
    this.#open.push(dialog);
    this.#opened.resolve(undefined);
    this.#opened = deferred();
  }

  async #close(dialog: Dialog, { accept, text }: DialogAnswer): Promise<void> {
    this.#open = this.#open.filter((other) => other !== dialog);
    const closed = accept ? dialog.accept(text ?? dialog.defaultValue()) : dialog.dismiss();
    const outcome = await closed.then(
      () => (accept ? "accepted" : "dismissed"),
      () => "closed by its page",
    );
    this.#log.add("notice", `dialog ${outcome}: ${describe(dialog)}`);
  }

  get current(): Dialog | undefined {
    return this.#open.find((dialog) => !dialog.page()?.isClosed());
  }

  /** Whether a dialog has opened that no reply has named. */
  get hasNews(): boolean {
    return this.current !== undefined && this.current !== this.#told;
  }

  /** The value of `work`, or undefined as soon as a dialog is open. */
  unlessOpen<Value>(work: Promise<Value>): Promise<Value | undefined> {
    return Promise.race([this.current ? Promise.resolve(undefined) : this.#opened.promise, work]);
  }

  async answer(answer: DialogAnswer): Promise<void> {
    const dialog = this.current;
    if (!dialog) return;
    if (answer.accept && answer.text && dialog.type() !== "prompt") {
      const message = `The open dialog takes no text: ${describe(dialog)}.`;
      throw new PaddockError("invalid_argument", message, "Give accept alone, as true or false.");
    }
    await this.#close(dialog, answer);
  }

  /** What a reply says in place of the snapshot, if a dialog is open. */
  tell(): string | undefined {
    this.#told = this.current;
    if (!this.#told) return undefined;
    return `dialog open: ${describe(this.#told)}\nThe page waits. The dialog action answers it, with accept true or false, and text for a prompt. Another action dismisses it.`;
  }
}
