import { randomBytes } from "node:crypto";
import { dirname } from "node:path";
import {
  createHook,
  HOOK_BODIES,
  HOOK_NAME,
  hookNames,
  readHook,
  removeHook,
  settleHooks,
} from "../../chamber/hooks.ts";
import { ATTACHMENTS, attachmentFile } from "../../chamber/mail/attachments.ts";
import type { Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import { noSuchLoop } from "../../core/loops/control.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Handlers } from "./handler.ts";

export const HANDLERS: Handlers<"hooks"> = {
  "hook.add": ({ chamber }, { name, loop, trusted }) => {
    if (!HOOK_NAME.test(name))
      throw new CryoError("bad_request", "A hook's name has up to 64 letters, digits, - and _, such as github-push.");
    if (loop === MAIN) throw new CryoError("bad_request", "Leave out --loop: a hook with none sends its mail to main.");
    if (loop !== null && !chamber.settings.loops.some((spec) => spec.name === loop))
      throw noSuchLoop(chamber.settings.loops, loop);
    settleHooks(chamber.paths);
    const token = randomBytes(24).toString("hex");
    if (!createHook(chamber.paths, { name, token, loop, trusted: trusted ?? false })) {
      const way = `For a new token, run \`cryo hook remove ${name}\` first.`;
      throw new CryoError("not_allowed", `There is a hook ${name} already. ${way}`);
    }
    const effect = loop === null ? `becomes mail from hook:${name}` : `runs loop ${loop} once`;
    return {
      message: `Hook ${name} added. Each POST ${effect}${trusted ? "" : ", and is untrusted"}.`,
      data: { name, path: pathOf(name), token },
    };
  },

  "hook.list": ({ chamber: { paths } }) => {
    settleHooks(paths);
    return {
      message: "",
      data: hookNames(paths).map((name) => {
        const { loop = null, trusted = false } = readHook(paths, name) ?? {};
        return { name, path: pathOf(name), loop, trusted };
      }),
    };
  },

  "hook.remove": ({ chamber: { paths } }, { name }) => {
    settleHooks(paths);
    if (!hookNames(paths).includes(name)) throw noSuchHook(paths, name);
    removeHook(paths, name);
    return { message: `Hook ${name} removed. Its token no longer works.` };
  },

  "hook.run": ({ chamber: { paths, state }, dispatch }, { name, delivery, file }) => {
    const hook = readHook(paths, name);
    if (!hook) throw noSuchHook(paths, name);
    if (hook.loop === null) throw new CryoError("bad_request", `Hook ${name} has no loop.`);
    if (delivery.length > 64) throw new CryoError("bad_request", '"delivery" has at most 64 characters.');
    if (![ATTACHMENTS, HOOK_BODIES].includes(dirname(file)) || !attachmentFile(paths, file))
      throw new CryoError("not_found", '"file" must be in messages/attachments/.');
    const repeat = state.loops.some((loop) => loop.name === hook.loop && loop.hookCallIds.includes(delivery));
    dispatch({ type: "hook.called", loop: hook.loop, hook: name, id: delivery, file, trusted: hook.trusted });
    return { message: repeat ? "It was queued already." : `Loop ${hook.loop} queued for one run.`, data: { repeat } };
  },
};

function pathOf(name: string): string {
  return `/hooks/${name}`;
}

function noSuchHook(paths: Paths, name: string): CryoError {
  return new CryoError("not_found", `There is no hook "${name}". Hooks: ${hookNames(paths).join(", ") || "none"}.`);
}
