import { constants } from "node:os";
import { emitKeypressEvents, type Interface, type Key as NodeKey } from "node:readline";
import { renderToString } from "ink";
import type { ReactNode } from "react";

/** However fast events come, they share frames. */
const FRAME_MS = 16;

/** Whatever has the whole terminal. */
export interface Screen {
  render(size: Size): ReactNode;
  press(key: Key): void;
  close(): void;
}

/** Resolves when the user quits, and rejects on any error. Either way the terminal has been restored by then. */
export async function showScreen(open: (terminal: Terminal, changed: () => void) => Screen): Promise<void> {
  let frame: NodeJS.Timeout | undefined;
  let restUntilMs = 0;
  const draw = (): void => {
    frame = undefined;
    const { size } = terminal;
    const startedMs = performance.now();
    terminal.paint(renderToString(screen.render(size), { columns: size.width }));
    // As long again is left for reading keys and events.
    restUntilMs = 2 * performance.now() - startedMs;
  };
  const changed = (): void => {
    frame ??= setTimeout(draw, Math.max(FRAME_MS, restUntilMs - performance.now()));
  };
  const terminal = new Terminal({ key: (key) => screen.press(key), resized: changed });
  const screen = open(terminal, changed);
  try {
    await terminal.over;
  } finally {
    screen.close();
    clearTimeout(frame);
  }
}

/** The alternate screen, no cursor, no wrapping at the edge, and pastes marked as such. */
const ENTER = "\u001b[?1049h\u001b[?25l\u001b[?7l\u001b[?2004h";
const LEAVE = "\u001b[0m\u001b[?2004l\u001b[?7h\u001b[?25h\u001b[?1049l";
const SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"] as const;
const ESCAPE_WAIT_MS = 30;
const NAMES: Record<string, string> = { return: "enter", enter: "newline", "meta+return": "newline" };

export interface Size {
  width: number;
  height: number;
}

export interface Key {
  /** Such as "p", "enter", "ctrl+x" or "shift+tab". What was pasted is "paste", so that it can't work a control. */
  name: string;
  /** What it types, if anything. */
  text: string;
}

interface TerminalHooks {
  key(key: Key): void;
  resized(): void;
}

/**
 * Takes over the terminal, and gives it back on any exit. It paints Ink's frames itself, a changed row at a time,
 * because Ink clears the screen and the scrollback for every frame that fills the window.
 */
export class Terminal {
  /** Settles once the terminal is restored. */
  readonly over: Promise<void>;
  readonly #hooks: TerminalHooks;
  #finish: (error?: unknown) => void = () => undefined;
  /** Null while the terminal is not ours. */
  #rows: string[] | null = null;
  #isPasting = false;

  constructor(hooks: TerminalHooks) {
    this.#hooks = hooks;
    this.over = new Promise((resolve, reject) => {
      this.#finish = (error) => (error === undefined ? resolve() : reject(error));
    });
    const { stdin, stdout } = process;
    emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_WAIT_MS } as unknown as Interface);
    stdin.on("keypress", (_text: unknown, key: NodeKey) => this.#read(key));
    stdout.on("resize", () => this.#repaint());
    // The window is gone, so there is nobody to tell.
    stdin.on("end", () => this.close());
    for (const stream of [stdin, stdout]) stream.on("error", () => this.close());
    for (const signal of SIGNALS) process.on(signal, () => process.exit(128 + constants.signals[signal]));
    process.on("SIGTSTP", () => this.suspend());
    process.on("uncaughtException", (error) => this.close(error));
    process.on("exit", () => this.#leave());
    this.#enter();
  }

  get size(): Size {
    return { width: process.stdout.columns || 80, height: process.stdout.rows || 24 };
  }

  paint(frame: string): void {
    const painted = this.#rows;
    if (painted === null) return;
    const lines = frame.split("\n");
    this.#rows = Array.from({ length: this.size.height }, (_, row) => lines[row] ?? "");
    const changes = this.#rows.map((line, row) => (line === painted[row] ? "" : `\u001b[${row + 1}H\u001b[2K${line}`));
    if (changes.some(Boolean)) process.stdout.write(`\u001b[?2026h${changes.join("")}\u001b[?2026l`);
  }

  /** Returns when the shell continues the process, or at once where there is no shell to do so. */
  suspend(): void {
    this.#leave();
    process.removeAllListeners("SIGTSTP");
    process.kill(process.pid, "SIGTSTP");
    process.on("SIGTSTP", () => this.suspend());
    this.#enter();
  }

  close(error?: unknown): void {
    this.#leave();
    this.#finish(error);
  }

  #enter(): void {
    process.stdin.setRawMode(true).resume();
    process.stdout.write(ENTER);
    this.#rows = [];
    this.#hooks.resized();
  }

  #leave(): void {
    if (this.#rows === null) return;
    this.#rows = null;
    process.stdout.write(LEAVE);
    process.stdin.setRawMode(false).pause();
  }

  #repaint(): void {
    this.#rows &&= [];
    this.#hooks.resized();
  }

  #read({ name = "", sequence = "", ctrl, meta, shift }: NodeKey): void {
    if (name === "paste-start" || name === "paste-end") {
      this.#isPasting = name === "paste-start";
      return;
    }
    const text = /\p{Cc}/u.test(sequence) ? "" : sequence;
    const modifier = ctrl ? "ctrl+" : meta && name !== "escape" ? "meta+" : shift ? "shift+" : "";
    const named = text || (NAMES[modifier + name] ?? modifier + name);
    const pasted = /^[\r\n]$/.test(sequence) ? "\n" : sequence === "\t" ? "    " : text;
    // A paste whose end got lost must not lock the user in.
    this.#hooks.key(this.#isPasting && named !== "ctrl+c" ? { name: "paste", text: pasted } : { name: named, text });
  }
}
