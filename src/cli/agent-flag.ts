import * as v from "valibot";
import { commandLine } from "../chamber/settings/values.ts";
import { CryoError } from "../core/errors.ts";
import type { Invocation } from "./invocation.ts";

/** The value of `--agent`, held to the same rule as the setting. */
export function agentFlag(invocation: Invocation): string | undefined {
  const agent = invocation.text("agent");
  if (agent === undefined || v.safeParse(commandLine, agent).success) return agent;
  throw new CryoError(
    "bad_request",
    `--agent takes a command line with its quotes closed, such as "claude", not "${agent}".`,
  );
}
