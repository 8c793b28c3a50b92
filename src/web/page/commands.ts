/** What the page calls the control or the view that does a command's work. A flag makes it another command. */
const VIEWS: Record<string, string> = {
  log: "the Log view",
  history: "the Timeline",
  proposals: "the Proposals view",
  "loop show": "the Loops view",
  "task diff": "the Tasks view",
  send: "a message in the chat",
};
const BUTTONS: Record<string, string> = {
  wake: "Wake now",
  pause: "Pause chamber",
  resume: "Resume",
  "loop resume": "Resume",
  "loop start": "Reopen",
  abort: "Cancel in the chat",
  plan: "Ask for a plan",
  preview: "Open the proposal",
  approve: "Approve",
  "task approve": "Approve",
  revise: "Revise",
  reject: "Reject",
  retry: "Retry",
  "undo --redo": "Redo",
};
/** The page for all chambers can also start and stop them. */
const POWER: Record<string, string> = { start: "Start", restart: "Stop and then Start" };
/** Advice that is reworded whole. The page offers a session past a limit as a button, where mail waits for one. */
const ADVICE: Record<string, string> = {
  "Change it in cryo.toml and run `cryo reload`": "Change it in Settings",
  ", or run one session with `cryo wake --force`": "",
  "Your mail and `cryo wake --force` still run": "Your mail still runs",
};
const QUOTED = /^(`{3,}).*\n[\s\S]*?\n\1$/;
const QUOTED_OR_ADVICE = new RegExp([QUOTED.source, ...Object.keys(ADVICE)].join("|"), "gm");
/** A block of quoted output, or a command with the verb before it. */
const COMMAND = new RegExp(`${QUOTED.source}|${/(\b[Rr]un )?`cryo ((?:loop |task )?[a-z]+)([^`\n]*)`/.source}`, "gm");

/** One of cryo's own texts, with each command that the page has a control for called by that control's name. */
export function withControlNames(text: string, hasPower: boolean = false): string {
  const advised = text.replace(QUOTED_OR_ADVICE, (whole) => ADVICE[whole] ?? whole);
  return advised.replace(COMMAND, (whole, fence, verb = "", command, rest, at) => {
    const name = !fence && nameOf(command, rest, verb, hasPower);
    if (!name) return whole;
    return /(^|[.\n] ?)$/.test(advised.slice(Math.max(0, at - 2), at))
      ? name.charAt(0).toUpperCase() + name.slice(1)
      : name;
  });
}

/** A message of cryo's, which was written for a terminal or a chat. Its advice comes last, after all that it quotes. */
export function noticeOnPage(body: string): string {
  return withControlNames(body.replace(/Run `cryo allow a\d+`.*\s*$/, "Allow or deny it under Waiting on you."));
}

function nameOf(command: string, rest: string, verb: string, hasPower: boolean): string | null {
  const session = /^ \d+$/.test(rest) && `session${rest}`;
  const key = rest.includes("--") ? command + rest : command;
  const named = (names: Record<string, string>): string | undefined =>
    Object.hasOwn(names, key) ? names[key] : undefined;
  const view = session && (command === "show" || command === "diff") ? session : named(VIEWS);
  if (view) return verb ? `see ${view}` : view;
  const button =
    session && command === "undo" ? `Undo, in ${session},` : (named(BUTTONS) ?? (hasPower && named(POWER)));
  return button ? `${verb && "press "}${button}` : null;
}
