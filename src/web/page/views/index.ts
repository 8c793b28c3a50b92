import type { FunctionComponent } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Attention } from "../../../protocol/status.ts";
import type { IconName } from "../parts/icon.tsx";
import { Chat } from "./chat.tsx";
import { Log } from "./log.tsx";
import { Loops } from "./loops.tsx";
import { Overview } from "./overview.tsx";
import { Proposals } from "./proposals.tsx";
import { Spend } from "./spend.tsx";
import { Timeline } from "./timeline.tsx";

export interface View {
  id: IconName;
  title: string;
  Content: FunctionComponent;
  /** What is counted beside its name. */
  waiting?: Attention["kind"];
}

export const VIEWS: [View, ...View[]] = [
  { id: "overview", title: "Overview", Content: Overview },
  { id: "chat", title: "Chat", Content: Chat, waiting: "question" },
  { id: "timeline", title: "Timeline", Content: Timeline },
  { id: "loops", title: "Loops", Content: Loops, waiting: "tripped" },
  { id: "proposals", title: "Proposals", Content: Proposals, waiting: "proposal" },
  { id: "spend", title: "Spend", Content: Spend },
  { id: "log", title: "Log", Content: Log },
];

/** The view that the address names. The digits choose one, and in the chat "/" goes to the message box. */
export function useView(): View {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("hashchange", () => setHash(location.hash), { signal });
    addEventListener("keydown", onKeyDown, { signal });
    return () => listening.abort();
  }, []);
  useEffect(() => void document.getElementById("main")?.scrollTo(0, 0), [hash]);
  return VIEWS.find(({ id }) => `#${id}` === hash) ?? VIEWS[0];
}

function onKeyDown(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.closest("textarea, input, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = VIEWS[Number(event.key) - 1];
  const draft = event.key === "/" && document.getElementById("draft");
  if (view) {
    location.hash = view.id;
    document.getElementById("main")?.focus();
  } else if (draft) {
    event.preventDefault();
    draft.focus();
  }
}
