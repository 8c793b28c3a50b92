import { CryoError } from "../../../core/errors.ts";
import type { Call, Reply } from "../../../protocol/requests.ts";

/** Longer than the server waits for the daemon, so that its better message comes first. */
const TIMEOUT_MS = 45_000;

/** Sends a request through the web server, and rejects with a `CryoError` if it is refused. */
export const call = (async (cmd: string, params: object = {}) => {
  const reply: Reply = await fetch(`/api/call/${cmd}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(params),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
    .then((response) => response.json())
    .catch(() => ({
      ok: false,
      code: "disconnected",
      message: "The web server did not answer. Is `cryo web` running?",
    }));
  if (!reply.ok) throw new CryoError(reply.code, reply.message);
  return reply;
}) as Call;
