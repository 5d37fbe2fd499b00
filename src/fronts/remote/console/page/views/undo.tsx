// An undo asks before it changes anything. The page that began it shows that question in place.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Order } from "../../../../../protocol/messages.ts";
import { order } from "../connection.ts";
import { attempt, progress } from "../messages.ts";
import { Dialog } from "../ui/dialog.tsx";
import type { SessionProps } from "./context.ts";
import { RequestCard } from "./request.tsx";

export interface Undoing {
  /** Absent where the hub only watches. */
  begin?: (undo: Order) => Promise<string[]>;
  dialog: VNode | undefined;
}

export function useUndo({ session, live }: SessionProps): Undoing {
  const [earlier, setEarlier] = useState<string[]>();
  const request = live.requests.find(
    ({ kind, approval_id }) => kind === "undo" && earlier?.includes(approval_id) === false,
  );

  async function begin(undo: Order): Promise<string[]> {
    setEarlier(live.requests.map(({ approval_id }) => approval_id));
    progress.set("An undo is under way…");
    try {
      return await order(session.id, undo);
    } finally {
      setEarlier(undefined);
      progress.set(undefined);
    }
  }
  function cancel(approval_id: string): void {
    void attempt(() => order(session.id, { type: "answer", approval_id, allow: false }));
  }
  const dialog = request && (
    <Dialog key={request.approval_id} label="Undo" onCancel={() => cancel(request.approval_id)}>
      <RequestCard session={session} request={request} />
    </Dialog>
  );
  return { begin: live.isWatchOnly ? undefined : begin, dialog };
}
