import { useState } from "preact/hooks";
import type { Call } from "../../../protocol/requests.ts";
import { newSendKey, uploadFile } from "./api.ts";
import { readStored, writeStored } from "./hooks.ts";
import { useChamber } from "./live.ts";

export interface DraftFile {
  id: string;
  file: File;
  /** Set once it is uploaded, so that a send that is tried again doesn't upload it twice. */
  path?: string;
}

/** The message that is being written or sent. It outlasts the chat's view, since an upload does. */
export class Draft {
  text: string;
  files: DraftFile[] = [];
  /** Set while it is being sent. `share` is how much of `file` has gone, from 0 to 1. */
  progress: { file: string | null; share: number } | null = null;
  changed: () => void = () => undefined;
  readonly #name: string;
  #key: string;

  constructor(dir: string) {
    this.#name = `draft ${dir}`;
    this.text = readStored("sessionStorage", this.#name);
    this.#key = readStored("sessionStorage", `key of ${this.#name}`);
    // Text is stored, but files and their upload end with the page.
    addEventListener("beforeunload", (event) => this.files.length > 0 && event.preventDefault());
  }

  get isEmpty(): boolean {
    return !this.text.trim() && this.files.length === 0;
  }

  edit(change: Partial<Pick<Draft, "text" | "files">>): void {
    Object.assign(this, change);
    this.#key = newSendKey();
    writeStored("sessionStorage", this.#name, this.text);
    writeStored("sessionStorage", `key of ${this.#name}`, this.#key);
    this.changed();
  }

  /** It is kept until the chamber has the message, so that a failure loses nothing. `seen` is the session to interrupt. */
  async send(api: string, call: Call, seen: number | null): Promise<string> {
    try {
      for (const one of this.files) {
        const report = (share: number): void => this.#report({ file: one.file.name, share });
        report(0);
        one.path ??= await uploadFile(api, one.file, report);
      }
      this.#report({ file: null, share: 1 });
      const attachments = this.files.flatMap(({ path }) => path ?? []);
      const interrupt = seen !== null;
      const { message } = await call("send", { body: this.text, key: this.#key || null, attachments, interrupt, seen });
      this.edit({ text: "", files: [] });
      return message;
    } finally {
      this.#report(null);
    }
  }

  #report(progress: Draft["progress"]): void {
    this.progress = progress;
    this.changed();
  }
}

/** A page has one chamber's chat. */
let draft: Draft | undefined;

export function useDraft(): Draft {
  const { dir } = useChamber().status;
  const [, redraw] = useState({});
  draft ??= new Draft(dir);
  draft.changed = () => redraw({});
  return draft;
}
