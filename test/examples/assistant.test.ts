import { renameSync } from "node:fs";
import { expect } from "vitest";
import { sandboxTest } from "../support/sandbox.ts";
import { emptyChamber, initExample } from "./setup.ts";

const MODEL = `
if grep -q "#1 DUE NOW" "$CRYO_PROMPT_FILE"; then
  cryo-agent send "Take the tea out."
  cryo-agent todo done 1
elif grep -q "Remind me of the tea" "$CRYO_PROMPT_FILE"; then
  cryo-agent reply "$(cryo-agent todo add "Tea" --at +1s)"
fi
cryo-agent hibernate --idle`;

sandboxTest("assistant takes a synced file, and comes back with the reminder", async () => {
  const chamber = emptyChamber("sandbox");
  await initExample(chamber, "assistant", MODEL);
  chamber.write("cryo.toml", chamber.read("cryo.toml").replace(/^inbox_settle = 5$/m, "inbox_settle = 0.2"));
  await chamber.start(1);

  const partial = "messages/inbox/.syncthing.Note.txt.tmp";
  chamber.write(partial, "Remind me of the tea\r\n");
  renameSync(chamber.path(partial), chamber.path("messages/inbox/Note.txt"));
  const history = await chamber.sessions(3);

  expect(history.map(({ trigger, messages }) => [trigger, ...messages])).toEqual([
    ["start"],
    ["mail", "Note.txt"],
    ["todo"],
  ]);
  expect(chamber.outbox()).toEqual([expect.stringContaining("Added todo #1"), expect.stringContaining("Take the tea")]);
  expect(await chamber.status()).toMatchObject({ running: true, next_wake: null, open_todos: 0 });
});
