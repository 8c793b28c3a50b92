import type { VNode } from "preact";
import { printable } from "../../../core/text.ts";
import type { Attention } from "../../../protocol/status.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton, AskButton } from "./actions.tsx";

/** The call and its rule letter for letter, since that is what a person decides on. */
export function ToolRequest({ item: { text, tool, command, rule } }: { item: Attention }): VNode {
  return (
    <div class="matter">
      <p>{text.split("\n")[0]}</p>
      <p class="muted small">The call</p>
      <pre class="call">{printable(`${tool} ${command}`)}</pre>
      <p class="muted small">The rule that allows it</p>
      <pre class="call">{printable(rule ?? "")}</pre>
    </div>
  );
}

export function ToolChoices({ item: { id: request = "", rule } }: { item: Attention }): VNode {
  const { call } = useChamber();
  return (
    <>
      <ActionButton label="Allow" subject={rule} look="primary" send={() => call("tool.allow", { request, rule })} />
      <ActionButton label="Allow once" subject={rule} send={() => call("tool.allow", { request, rule, once: true })} />
      <AskButton
        label="Deny"
        title={`Deny request ${request}?`}
        detail="The agent is told, and you are not asked for this rule again."
        confirm="Deny it"
        field={{ label: "Why (optional)", isRequired: false }}
        send={(reason) => call("tool.deny", { request, reason })}
      />
    </>
  );
}
