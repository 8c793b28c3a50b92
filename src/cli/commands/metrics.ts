import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderMetrics, renderPrometheus } from "../views/metrics.ts";

export async function metrics(invocation: Invocation): Promise<void> {
  const { call } = invocation;
  const { data } = await call("metrics", { since: invocation.text("since") });
  if (invocation.flag("json")) printJson(data);
  else if (invocation.flag("prometheus"))
    print(renderPrometheus([{ metrics: data, status: (await call("status")).data }]));
  else printStyled(renderMetrics(data));
}
