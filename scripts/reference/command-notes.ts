/** What docs/reference/commands.md adds to a command's summary: details that would crowd its `--help`. */
export const COMMAND_NOTES: Record<string, string> = {
  "cryo init": "It prefers `claude`, `codex`, `opencode`, `gemini` and `pi`, in that order.",
  "cryo send": "With no daemon, `--wait` fails once the message is saved.",
  "cryo loop run": "It may be paused.",
};
