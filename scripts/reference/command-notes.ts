/** What docs/reference/commands.md adds to a command's summary: links, and details that would crowd its `--help`. */
export const COMMAND_NOTES: Record<string, string> = {
  "cryo demo":
    "It uses no network either. The chamber is in a temporary folder, which is left for you to look into afterwards.",
  "cryo init":
    "It writes `cryo.toml`, `plan.md` and `messages/`, or the files of an [example](../examples.md). Without `--agent`, it takes the first of `claude`, `codex`, `opencode`, `gemini` and `pi` that is on `PATH`. With `-C`, it makes the folder too.",
  "cryo completion": "See [Shell completion](#shell-completion).",

  "cryo start":
    "It [loads the settings](settings.md#loading), installs the daemon as a [service](../service.md), and returns once the daemon answers.",
  "cryo stop": "It also removes the daemon's service.",
  "cryo cancel": "It also removes the service. It exits 1 if there is nothing to cancel.",
  "cryo clean": "It asks first. [Files](files.md#what-each-command-removes) lists all that it removes.",
  "cryo tick": "Use it to run a chamber [with no resident daemon](../unattended.md).",
  "cryo kubernetes": "See [Kubernetes](../kubernetes.md).",

  "cryo send": "With no daemon, `--wake` is stored for the next start, and `--wait` fails once the message is saved.",
  "cryo answer": "It is refused inside a session or a job. See [Questions](../messages.md#questions).",
  "cryo remember": "The line is dated, and no session starts. See [Memory](../memory.md).",

  "cryo loop show": "The settings are the loop's file as it was last loaded. It also shows the last error.",
  "cryo loop add":
    "Besides the flags below, it takes one for each [key of a loop file](settings.md#loop-files). It prints what changed, and changes nothing if the load would fail.",
  "cryo loop remove":
    "It prints what changed. It changes nothing if another loop chains to this one, or if the load would fail.",
  "cryo loop prune": "It asks before it removes any. See [Worktrees](../loops.md#worktrees).",
  "cryo loop run": "It runs even if the loop is paused or tripped.",

  "cryo hook add": "See [Hooks](../hooks.md).",
  "cryo telegram init": "See [Telegram](../telegram.md).",
  "cryo slack init": "See [Slack](../slack.md).",

  "cryo status":
    "It shows the [phase](../sessions.md#phases) and its reason, the mail, the spend and the latest session. [The API](api.md#the-status) explains the fields of `--json`.",
  "cryo watch": "It starts at the latest session.",
  "cryo history": "See [History](../history.md).",
  "cryo undo": "It lists the changes and asks first. See [Undo](../undo.md).",
  "cryo ps": "See [Many chambers](../chambers.md).",
  "cryo ui": "See [The terminal view](../ui.md).",
  "cryo events": "[The API](api.md#events) lists the events.",
  "cryo web": "See [The web page](../web.md).",

  "cryo doctor": "See [Troubleshooting](../troubleshooting.md).",
  "cryo sandbox":
    "Put `--` before the command. It exits with the command's code. See [The sandbox](../sandbox.md#check-it-yourself).",
  "cryo health": "It is meant for a monitor or a [container's probe](../unattended.md).",

  "cryo-agent hibernate": "So does an earlier [condition](../waiting.md).",
  "cryo-agent remember": "The line is dated. See [Memory](../memory.md).",
  "cryo-agent alert": "See [The dead-man alert](../sessions.md#the-dead-man-alert).",
  "cryo-agent receive": "That includes mail that came during the session.",
  "cryo-agent todo add": "A todo with a time wakes the plan's loop, `main`.",
  "cryo-agent job": "See [Waiting](../waiting.md).",
  "cryo-agent propose": "See [Proposals](../proposals.md).",
};
