import { UNTRUSTED } from "../../agents/prompt/mail.ts";
import { worktreeOf } from "../../chamber/git/worktrees.ts";
import { attachFiles, discardAttached } from "../../chamber/mail/attach.ts";
import { globsProblem } from "../../chamber/watch/globs.ts";
import { CryoError } from "../../core/errors.ts";
import type { HibernateRequest } from "../../core/events.ts";
import { runningSession } from "../../core/sessions/running.ts";
import { findSession } from "../../core/state/state.ts";
import { MINUTE_MS, SECOND_MS } from "../../core/time/duration.ts";
import { formatOptionalTime, formatTime } from "../../core/time/format.ts";
import { parseTime } from "../../core/time/parse.ts";
import { isFromStranger } from "../../core/trust.ts";
import type { Host } from "../host.ts";
import { collectMail, describeGiven, showMail } from "../queries/waiting-mail.ts";
import type { Handlers } from "./handler.ts";
import { refuseSecrets } from "./handler.ts";

/** Files are watched as well, so this only matters where the file system sends no events. */
const FILE_POLL_MS = 25 * SECOND_MS;

export const HANDLERS: Handlers<"session"> = {
  hibernate: async (host, params, session) => {
    refuseSecrets(host, "The condition", params.until ?? params.until_file);
    if (params.until_file !== null) await checkGlob(params.until_file);
    const { zone } = host.chamber;
    const request: HibernateRequest = {
      wakeAt: params.wake === null ? null : parseTime(params.wake, Date.now(), zone),
      idle: params.idle ?? false,
      complete: params.complete ?? false,
      quiet: params.quiet ?? false,
      until: conditionOf(params.until, params.until_file, params.every),
      exitCode: params.exit_code ?? 0,
      summary: params.summary && host.mask(params.summary),
    };
    const message = host.dispatch({ type: "agent.hibernate", session, request });
    return {
      message,
      data: {
        wake: formatOptionalTime(runningSession(host.chamber.view(), { session }).hibernate?.wakeAt ?? null, zone),
      },
    };
  },

  note: (host, params, session) => ({
    message: host.dispatch({ type: "agent.note", session, text: host.mask(params.text) }),
  }),

  progress: (host, params, session) => ({
    message: host.dispatch({ type: "agent.progress", session, ...params, text: host.mask(params.text) }),
  }),

  alert: (host, { action, target, message }, session) => ({
    message: host.dispatch({
      type: "agent.alert",
      session,
      action: host.mask(action),
      target: host.mask(target),
      message: host.mask(message),
    }),
  }),

  usage: (host, { cost, ...tokens }, session) => {
    if ([cost, ...Object.values(tokens)].every((figure) => figure === null)) {
      throw new CryoError(
        "bad_request",
        "Give at least one figure, as in: cryo-agent usage --input 1200 --output 300 --cost 0.02",
      );
    }
    return { message: host.dispatch({ type: "agent.usage", session, usage: { tokens, costUsd: cost } }) };
  },

  job: (host, { command }, session) => {
    refuseSecrets(host, "The command", command);
    const message = host.dispatch({ type: "agent.job", session, command });
    return { message, data: { id: host.chamber.state.jobs.at(-1)?.id ?? "" } };
  },

  "job.stop": (host, { job }, session) => ({
    message: host.dispatch({ type: "job.stop", session, id: job }),
  }),

  receive: (host, _, session) => {
    const { messages, left } = collectMail(host.chamber, session);
    // Anyone else who looks at the inbox doesn't take its mail from the agent.
    if (host.isDaemon && findSession(host.chamber.state, session)) {
      host.dispatch({ type: "agent.received", session, ...describeGiven(messages, host.mask) });
    }
    return {
      message: showMail(host.chamber.paths, messages, left),
      data: messages.map(({ stamp: _stamp, ...message }) =>
        isFromStranger(message) ? { warning: UNTRUSTED, ...message } : message,
      ),
    };
  },

  time: ({ chamber: { zone } }, params) => {
    const time = formatTime(parseTime(params.time ?? "now", Date.now(), zone), zone);
    return { message: time, data: { time } };
  },
  reply: async (host, params, session) => {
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
};

function conditionOf(command: string | null, glob: string | null, everyMs: number | null): HibernateRequest["until"] {
  if (command !== null && glob !== null) throw new CryoError("bad_request", "Give --until or --until-file, not both.");
  if (command !== null) return { kind: "command", text: command, everyMs: everyMs ?? MINUTE_MS };
  if (glob !== null) return { kind: "file", text: glob, everyMs: everyMs ?? FILE_POLL_MS };
  if (everyMs !== null)
    throw new CryoError(
      "bad_request",
      "--every says how often to check --until. For a wake by the clock, use --wake +30m.",
    );
  return null;
}

async function checkGlob(glob: string): Promise<void> {
  const problem = globsProblem([glob]);
  if (problem) throw new CryoError("bad_request", `--until-file: ${problem}`);
}

async function workDirOf({ chamber }: Host, session: number | null): Promise<string> {
  const running = runningSession(chamber.view(), { session });
  return worktreeOf(chamber.paths, chamber.state, running.loop)?.dir ?? chamber.paths.dir;
}
