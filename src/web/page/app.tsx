import type { FunctionComponent, VNode } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useMemo } from "preact/hooks";
import { messageOf } from "../../core/errors.ts";
import type { Attention } from "../../protocol/status.ts";
import { IS_ALL, useListedName } from "./data/api.ts";
import { type Address, linkTo, useAddress, useDraftWarning, useStored } from "./data/browser.ts";
import { ChamberContext, useChamber, useLive } from "./data/live.ts";
import { historyStep, useViewScroll } from "./data/scroll.ts";
import { Waiting } from "./parts/attention.tsx";
import { Toasts } from "./parts/controls.tsx";
import { Empty, Icon, type IconName, Problem, problemOf } from "./parts/layout.tsx";
import { StatusBar } from "./parts/status-bar.tsx";
import { Chat } from "./views/chat.tsx";
import { Files } from "./views/files.tsx";
import { Log } from "./views/log.tsx";
import { Loops } from "./views/loops.tsx";
import { Overview } from "./views/overview.tsx";
import { Proposals } from "./views/proposals.tsx";
import { Search } from "./views/search.tsx";
import { Session } from "./views/session.tsx";
import { Settings } from "./views/settings.tsx";
import { Spend } from "./views/spend.tsx";
import { Tasks } from "./views/tasks.tsx";
import { Timeline } from "./views/timeline.tsx";

export function App({ api }: { api: string }): VNode {
  const live = useLive(api);
  const address = useAddress();
  const view = viewAt(address);
  useShortcuts();
  const { status } = live;
  const name = useListedName() ?? (status ? status.name : "");
  useDraftWarning(status?.dir);
  useEffect(() => {
    const count = status?.attention.length ? `(${status.attention.length}) ` : "";
    document.title = status ? `${count}${view.title} · ${name} · cryo` : "cryo";
  }, [status, view.title, name]);

  const problem = problemOf(live);
  if (!status) {
    return (
      <main class="alone">
        {problem ? <Problem text={problem} /> : <Empty icon="snow" title="Connecting…" />}
        {IS_ALL && <a href="/">All chambers</a>}
      </main>
    );
  }
  return (
    <ChamberContext.Provider value={{ ...live, status }}>
      <Navigation current={view} name={name} />
      <main id="main" tabIndex={-1} class={`view-${view.id}`}>
        <h1 class="unseen">{view.title}</h1>
        <StatusBar name={name} />
        {problem && <Problem text={problem} />}
        <Waiting key={view.id} isOpen={view.id === "overview"} />
        <Guarded key={`${view.id}/${address.id}`} view={view} address={address} />
      </main>
      <Toasts connection={live.connection} />
    </ChamberContext.Provider>
  );
}

/** The files behind a view are open to the agent and to editors, so a view that can't draw them must not take the page along. */
function Guarded({ view: { id, Content }, address }: { view: View; address: Address }): VNode {
  // A list has one place. A search or a session has its own only for Back.
  const step = useMemo(historyStep, [address.options.text, address.options.find]);
  useViewScroll(address.id === "" && id !== "search" ? id : step);
  const [error, retry] = useErrorBoundary();
  return error ? (
    <Problem text={`This view can't be shown: ${messageOf(error)}`} retry={retry} />
  ) : (
    <Content address={address} />
  );
}

interface View {
  id: string;
  title: string;
  Content: FunctionComponent<{ address: Address }>;
  /** What is counted beside its name. */
  waiting?: Attention["kind"];
  /** For a view with no entry in the navigation: the one that it belongs under. */
  under?: string;
}

type ListedView = View & { id: IconName };

const VIEWS: [ListedView, ...ListedView[]] = [
  { id: "overview", title: "Overview", Content: Overview },
  { id: "chat", title: "Chat", Content: Chat, waiting: "question" },
  { id: "timeline", title: "Timeline", Content: Timeline },
  { id: "loops", title: "Loops", Content: Loops, waiting: "tripped" },
  { id: "proposals", title: "Proposals", Content: Proposals, waiting: "proposal" },
  { id: "spend", title: "Spend", Content: Spend },
  { id: "log", title: "Log", Content: Log },
  { id: "search", title: "Search", Content: Search },
  { id: "files", title: "Files", Content: Files },
];

/** Listed only where tasks are on. Its digit is 0, so that the others keep theirs. */
const TASKS: ListedView = { id: "tasks", title: "Tasks", Content: Tasks, waiting: "task" };

function viewAt({ view, id }: Address): View {
  if (view === TASKS.id) return TASKS;
  if (view === "settings") return { id: view, title: "Settings", Content: Settings };
  if (view === "session") return { id: view, title: `Session ${id}`.trim(), Content: Session, under: "timeline" };
  return VIEWS.find((listed) => listed.id === view) ?? VIEWS[0];
}

/** The digits choose a view. "/" goes to the view's message box or search box, and from elsewhere to the search. */
function useShortcuts(): void {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

function onKeyDown(event: KeyboardEvent): void {
  const target = event.target instanceof Element ? event.target : null;
  if (event.ctrlKey || event.metaKey || event.altKey || target?.closest("dialog")) return;
  if (target?.closest("textarea, input, select")) {
    if (event.key === "Escape") document.getElementById("main")?.focus();
    return;
  }
  const box = event.key === "/" && document.querySelector<HTMLElement>("#draft, input[type=search]");
  const view = event.key === "/" ? "search" : /^\d$/.test(event.key) && [TASKS, ...VIEWS][Number(event.key)]?.id;
  if (!view) return;
  event.preventDefault();
  (box || document.getElementById("main"))?.focus();
  if (!box) location.hash = linkTo(view);
}

const NEXT_THEME: Record<string, string> = { system: "light", light: "dark", dark: "system" };

function Navigation({ current, name }: { current: View; name: string }): VNode {
  const { status } = useChamber();
  // On a phone the tabs scroll sideways.
  useEffect(() => {
    document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [current]);
  return (
    <>
      <button type="button" class="skip" onClick={() => document.getElementById("main")?.focus()}>
        Skip to the content
      </button>
      <header class="brand">
        {IS_ALL ? (
          <a class="button back" href="/" aria-label="All chambers" title="All chambers">
            <Icon name="chevron" />
          </a>
        ) : (
          <img src="/icon.svg" alt="" width="30" height="30" />
        )}
        <div>
          <strong title={status.dir}>{name}</strong>
          <span>{[status.agent.split(" ")[0]?.split("/").at(-1), status.provider].filter(Boolean).join(" · ")}</span>
        </div>
        <a class="button quiet to-settings" href={linkTo("settings")} aria-label="Settings">
          <Icon name="settings" />
          <span>Settings</span>
        </a>
        <ThemeSwitch />
      </header>
      <nav aria-label="Views">
        {[TASKS, ...VIEWS].map(({ id, title, waiting }, index) => {
          if (id === TASKS.id && !status.tasks) return null;
          const count = status.attention.filter(({ kind }) => kind === waiting).length;
          return (
            <a
              key={id}
              href={linkTo(id)}
              aria-current={id === (current.under ?? current.id) ? "page" : undefined}
              aria-keyshortcuts={`${index}`}
            >
              <Icon name={id} />
              <span>{title}</span>
              {count > 0 && <b class="count">{count}</b>}
              <kbd>{index}</kbd>
            </a>
          );
        })}
      </nav>
    </>
  );
}

export function ThemeSwitch(): VNode {
  const [stored, store] = useStored("localStorage", "theme");
  const theme = stored || "system";
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  return (
    <button type="button" class="quiet" title={`Theme: ${theme}`} onClick={() => store(NEXT_THEME[theme] ?? "")}>
      <Icon name="theme" />
    </button>
  );
}
