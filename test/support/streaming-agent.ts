import { makeChamber } from "./chamber.ts";

function record(type, block) {
  return `printf '%s\\n' '${JSON.stringify({ type, message: { id: "m", content: [block] } })}'`;
}

const RESULT = JSON.stringify({
  type: "result",
  subtype: "success",
  total_cost_usd: 0.25,
  usage: { input_tokens: 900 },
});

/** Given mail, it calls a tool, works for as long as the file `busy` exists, and replies. */
const AGENT = `
if [ -n "$(find messages/inbox -maxdepth 1 -type f)" ]; then
  ${record("assistant", { type: "text", text: "Fetching the tape." })}
  ${record("assistant", { type: "tool_use", id: "t", name: "Bash", input: { command: "measure pear" } })}
  ${record("user", { type: "tool_result", content: "\u001b[2J200 cm" })}
  while [ -f busy ]; do sleep 0.05; done
  cryo-agent reply "It is **two metres**, says session $CRYO_SESSION." >/dev/null
fi
cryo-agent hibernate --wake 2099-03-01T06:30 --summary "Measured" >/dev/null
echo '${RESULT}'`;

/** A chamber whose agent is a script that prints records in Claude Code's format. */
export function makeStreamingChamber({ settings = "", files = {} } = {}) {
  const chamber = makeChamber({ settings: `agent = "claude"\n${settings}`, files });
  chamber.addProgram("claude", `[ -n "$CRYO_SESSION" ] || exit 0\n${AGENT}`);
  return chamber;
}
