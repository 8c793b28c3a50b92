import type { Invocation } from "../invocation.ts";

export async function report(invocation: Invocation): Promise<void> {
  const { data } = await invocation.call("report", { since: invocation.text("since") });
  invocation.show(data, () => data.text);
}
