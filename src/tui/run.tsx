/** @jsxImportSource react */
import { Frame } from "./frame.tsx";
import { type Source, Store } from "./store.ts";
import type { Terminal } from "./terminal.ts";
import { type Screen, showScreen } from "./terminal.ts";
import { Ui } from "./ui.ts";
import { attentionPage } from "./views/attention.tsx";
import { ChatView } from "./views/chat.tsx";
import { LogView } from "./views/log.tsx";
import { LoopsView } from "./views/loops.tsx";
import { ProposalsView } from "./views/proposals.tsx";
import { SpendView } from "./views/spend.tsx";
import { TasksView } from "./views/tasks.tsx";
import { TimelineView } from "./views/timeline.tsx";

const VIEWS = [ChatView, TasksView, TimelineView, LoopsView, ProposalsView, SpendView, LogView];

export function run(source: Source, firstView: string | undefined): Promise<void> {
  return showScreen((terminal, changed) => chamberScreen(source, firstView, terminal, changed));
}

export function chamberScreen(
  source: Source,
  view: string | undefined,
  terminal: Terminal,
  changed: () => void,
): Screen & { ui: Ui } {
  const store = new Store(source, changed);
  const ui = new Ui(store, terminal, changed, attentionPage);
  ui.views = VIEWS.map((View) => new View(ui));
  ui.show(view);
  return {
    ui,
    render(size) {
      ui.presses.look();
      return <Frame ui={ui} size={size} />;
    },
    press: (key) => ui.press(key),
    close: () => store.close(),
  };
}
