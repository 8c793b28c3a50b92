import type { Invocation } from "../../invocation.ts";
import { warn } from "../../output.ts";

export async function notifyTest(invocation: Invocation): Promise<void> {
  // The test is of the settings in use, and whoever has just edited the file expects otherwise.
  const { attention } = (await invocation.call("status")).data;
  for (const { kind, text } of attention) if (kind === "settings") warn(text);
  const { message, data } = await invocation.call("notify.test");
  invocation.show(data, () => message);
  if (data.some(({ error }) => error !== null)) process.exitCode = 1;
}
