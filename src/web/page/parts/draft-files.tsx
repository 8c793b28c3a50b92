import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, TOO_LARGE, TOO_MANY } from "../../../core/attachments.ts";
import { printable } from "../../../core/text.ts";
import type { DraftFile } from "../data/draft.ts";
import { fileSize } from "./attachment.tsx";
import { Button } from "./button.tsx";
import { Icon } from "./icon.tsx";

/** Why a file can't go with a message that has `count` already. */
export function refusalOf({ name, size }: File, count: number): string | null {
  const reason = size > MAX_ATTACHMENT_BYTES ? TOO_LARGE : count >= MAX_ATTACHMENTS ? TOO_MANY : null;
  return reason && `${printable(name)} was not attached: ${reason}.`;
}

export function DraftFiles({ files, remove }: { files: DraftFile[]; remove(id: string): void }): VNode | null {
  if (files.length === 0) return null;
  return (
    <ul class="draft-files" aria-label="Files to send">
      {files.map(({ id, file: { name, size } }) => (
        <li key={id} class="file">
          <bdi>{printable(name)}</bdi> <span class="muted">{fileSize(size)}</span>
          <Button
            label={`Remove ${printable(name)}`}
            icon={<Icon name="cross" />}
            look="quiet"
            press={() => remove(id)}
          />
        </li>
      ))}
    </ul>
  );
}

/** Takes files by its button, and by a drop anywhere on the page, which the browser would otherwise leave for the file. */
export function AttachButton({ add }: { add(files: File[]): void }): VNode {
  const input = useRef<HTMLInputElement | null>(null);
  useEffect(() => {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") add([...event.dataTransfer.files]);
    };
    const types = ["dragover", "drop"] as const;
    for (const type of types) addEventListener(type, onDrag);
    return () => {
      for (const type of types) removeEventListener(type, onDrag);
    };
  }, [add]);
  function onChange({ currentTarget }: { currentTarget: HTMLInputElement }): void {
    add([...(currentTarget.files ?? [])]);
    currentTarget.value = "";
  }
  return (
    <>
      <button type="button" class="quiet attach" aria-label="Attach files" onClick={() => input.current?.click()}>
        <Icon name="clip" />
      </button>
      <input ref={input} type="file" multiple hidden onChange={onChange} />
    </>
  );
}
