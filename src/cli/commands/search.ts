import type { Invocation } from "../invocation.ts";
import { describeHits } from "../views/session.ts";

export async function search(invocation: Invocation): Promise<void> {
  const query = { text: invocation.args.join(" "), since: invocation.text("since"), limit: invocation.count("limit") };
  const found = await invocation.call("search", query);
  invocation.show(found.data, () => describeHits(found));
}
