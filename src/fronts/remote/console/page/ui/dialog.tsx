import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Task } from "../messages.ts";
import { Button } from "./button.tsx";

interface DialogProps {
  label: string;
  onCancel: () => void;
  children: ComponentChildren;
}

/** The browser holds the focus inside, closes it on Escape, and gives the focus back. */
export function Dialog({ label, onCancel, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} aria-label={label} onCancel={onCancel}>
      {children}
    </dialog>
  );
}

interface ConfirmProps {
  /** The word on both buttons. */
  verb: string;
  /** What it is done to. */
  subject: string;
  consequence: string;
  onConfirm: Task;
}

/** A button for what cannot be taken back. */
export function ConfirmButton({ verb, subject, consequence, onConfirm }: ConfirmProps): VNode {
  const [isAsking, setAsking] = useState(false);
  const close = (): void => setAsking(false);
  const question = `${verb} ${subject}?`;
  function confirm(): ReturnType<Task> {
    close();
    return onConfirm();
  }
  return (
    <>
      <Button label={`${verb} ${subject}`} onPress={() => setAsking(true)}>
        {verb}
      </Button>
      {isAsking && (
        <Dialog label={question} onCancel={close}>
          <h2>{question}</h2>
          <p>{consequence}</p>
          <div class="buttons">
            <Button isHarmless onPress={close}>
              Cancel
            </Button>
            <Button look="danger" onPress={confirm}>
              {verb}
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
