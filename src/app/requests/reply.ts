import * as v from "valibot";
import { readBy } from "../../chamber/schema.ts";
import { runningSession } from "../../core/sessions/running.ts";
import { oneLine } from "../../core/text.ts";
import type { Host } from "../host.ts";
import { type Handlers, handler, maybeFlag, maybeText, maybeTexts, text } from "./handler.ts";

const MAX_CHOICES = 10;
const CHOICE_LENGTH = 200;

const choices = readBy(
  `a list of ${MAX_CHOICES} texts at most, each of 1 to ${CHOICE_LENGTH} characters. Nothing was sent`,
  (input) => {
    if (!Array.isArray(input) || input.length > MAX_CHOICES) return null;
    const lines = input.map((item) => (typeof item === "string" ? oneLine(item) : ""));
    return lines.every((line) => line && line.length <= CHOICE_LENGTH) ? [...new Set(lines)] : null;
  },
);

export const HANDLERS: Handlers<"reply"> = {
  reply: handler(
    "reply",
    { from: "agent", needs: "daemon" },
    { text, subject: maybeText, question: maybeFlag, choices: v.nullable(choices), attach: maybeTexts },
    async (host, params, session) => {
      const post = (attachments: string[]): string =>
        host.dispatch({
          type: "agent.reply",
          session,
          text: host.mask(params.text),
          subject: params.subject ? host.mask(params.subject) : null,
          question: params.question ?? false,
          choices: (params.choices ?? []).map((choice) => host.mask(choice)),
          attachments,
        });
      if (!params.attach?.length) return { message: post([]), data: { attachments: [], refused: [] } };

      const { paths, secrets } = host.chamber;
      const { attachFiles, discardAttached } = await import("../../chamber/mail/attach-files.ts");
      const data = await attachFiles(paths, params.attach, { workDir: await workDirOf(host, session), secrets });
      try {
        const sent = post(data.attachments);
        const warning = `${sent}, so don't send its text again. But:`;
        return { message: data.refused.length > 0 ? [warning, ...data.refused].join("\n") : sent, data };
      } catch (error) {
        await discardAttached(paths, data.attachments);
        throw error;
      }
    },
  ),
};

async function workDirOf({ chamber }: Host, session: number | null): Promise<string> {
  const { worktreeOf } = await import("../../chamber/git/worktrees.ts");
  const running = runningSession(chamber.view(), { session });
  const loop = chamber.state.loops.find(({ name }) => name === running.loop);
  return worktreeOf(chamber.paths, loop)?.dir ?? chamber.paths.dir;
}
