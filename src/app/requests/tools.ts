import { findLeftGrants } from "../../chamber/settings/grants.ts";
import { CryoError } from "../../core/errors.ts";
import { healthOf } from "../../core/health.ts";
import { plural } from "../../core/text.ts";
import { granteeOf, undecidedRequest } from "../../core/tool-decisions.ts";
import { openRequests } from "../../core/tool-requests.ts";
import { dropGrant, setGrants } from "../grants.ts";
import type { Handlers } from "./handler.ts";
import { promising } from "./handler.ts";

export const HANDLERS: Handlers<"tools"> = {
  "tool.list": ({ chamber }) => {
    const data = openRequests(chamber.state).map(({ id, tool, command, rule, untrusted }) => ({
      id,
      tool,
      command,
      rule,
      ...(untrusted && { untrusted }),
    }));
    return { message: plural(data.length, "open request"), data };
  },

  "tool.grants": ({ chamber }) => {
    // After a move, they are at the old path until a command owns the chamber.
    const data =
      findLeftGrants(chamber.paths)?.left.grants ??
      chamber.settings.grants.map(({ id, rule, onceFor }) => ({ id, rule, once_for: onceFor }));
    return { message: plural(data.length, "grant"), data };
  },

  "tool.allow": (host, params) => {
    const { chamber } = host;
    const request = undecidedRequest(chamber.state, idOf(params.request));
    const { id, rule } = request;
    if (params.rule !== null && params.rule !== rule) {
      throw new CryoError(
        "not_allowed",
        `Request ${id} is for another rule than the one that you were shown, so nothing was allowed. \`cryo allow\` shows it.`,
      );
    }
    const others = chamber.settings.grants.filter((grant) => grant.id !== id);
    setGrants(chamber, [
      ...others,
      { id, rule, onceFor: params.once ? granteeOf(chamber.view(Date.now()), request) : null },
    ]);
    try {
      const answer = host.dispatch({ type: "tool.allow", id });
      const loop = granteeOf(chamber.view(), request);
      // A run that has been asked for has its claim, and that may go past a trip.
      const isQueued = Boolean(healthOf(chamber.state, loop)?.request);
      return promising(host, answer, isQueued ? { loop } : { loop, trigger: "manual", byPerson: "request" });
    } catch (error) {
      dropGrant(chamber, id);
      throw error;
    }
  },

  "tool.deny": (host, { request, reason }) => {
    const id = idOf(request);
    if (!host.chamber.state.memory.denials.some((denial) => denial.id === id)) undecidedRequest(host.chamber.state, id);
    // A crash in the middle of `tool.allow` leaves the request open and its grant kept.
    dropGrant(host.chamber, id);
    return { message: host.dispatch({ type: "tool.deny", id, reason: reason?.trim() || null }) };
  },

  "network.ask": (host, params) => {
    const refusal = host.dispatch({ type: "network.ask", ...params });
    return { message: refusal || "Allowed.", data: { allowed: !refusal } };
  },

  "tool.revoke": (host, { request }) => {
    const id = idOf(request);
    if (!host.chamber.settings.grants.some((grant) => grant.id === id))
      throw new CryoError("not_found", `There is no grant ${id}. \`cryo allow --granted\` lists those in force.`);
    dropGrant(host.chamber, id);
    return { message: host.dispatch({ type: "tool.revoke", id }) };
  },
};

/** A phone's keyboard makes it "A1". */
function idOf(typed: string): string {
  return typed.trim().toLowerCase();
}
