import { createHmac, type Hmac } from "node:crypto";
import { existsSync } from "node:fs";
import { type Context, Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { chamberWithId } from "../../app/chambers.ts";
import { deliver, tellRefusal } from "../../app/hook-delivery.ts";
import { type Hook, hooksMovedTo, readHook, settleHooks } from "../../chamber/hooks.ts";
import type { Paths } from "../../chamber/paths.ts";
import { MIB } from "../../chamber/size-limits.ts";
import { CryoError, type ErrorCode, messageOf } from "../../core/errors.ts";
import { MAX_HOOK_CALLS } from "../../core/state/run.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import { matchesSecret } from "../../system/hash.ts";
import { ALL, type Site } from "./site.ts";

const PER_MINUTE = 60;
/** The most that GitHub sends. */
const MAX_SIGNED_BYTES = 25 * MIB;
const NO_TOKEN = "Send the hook's token as a bearer or as ?token=, or sign the body with it in X-Hub-Signature-256.";

/**
 * `/hooks/NAME`, and `/hooks/ID/NAME` on the server for all. These routes stand before the page's guards: they take
 * only their own token and show nothing, so any Host and Origin may reach them, and neither kind of token opens the other's doors.
 */
export function hookRoutes(site: Site): Hono {
  const arrivals = new Map<string, number[]>();
  // By chamber, so that a frozen daemon holds up no other's deliveries.
  const turns = new Map<string, Promise<unknown>>();
  const route = site === ALL ? "/:id/:name" : "/:name";
  const app = new Hono();

  app.post(route, async (context) => {
    const { req } = context;
    const found = findHook(site, req.param("id") ?? "", req.param("name") ?? "");
    if (!found) return refuse(context, 404, "not_found", "There is no such hook. `cryo hook list` shows them.");
    const { paths, hook } = found;
    const bearer = /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];
    const hasToken = [bearer, req.query("token")].some((given) => matchesSecret(given, hook.token));
    const signature = req.header("x-hub-signature-256")?.toLowerCase();
    if (!hasToken && !signature) return refuse(context, 401, "no_access", NO_TOKEN);

    const hmac = hasToken ? null : createHmac("sha256", hook.token);
    const { body, isWhole } = await readBody(context, hmac);
    const isKnown = !hmac || (isWhole && matchesSecret(signature, `sha256=${hmac.digest("hex")}`));
    if (!body) {
      if (isKnown) tell(paths, hook, "its body was over the limit of 1 MiB");
      return refuse(context, 413, "bad_request", "The body is larger than the limit of 1 MiB.");
    }
    if (!isKnown) return refuse(context, 401, "no_access", "The signature is wrong. Its secret is the hook's token.");

    // Only what is let in counts, or a stranger could shut the real sender out.
    const now = performance.now();
    const key = `${paths.dir}/${hook.name}`;
    const recent = (arrivals.get(key) ?? []).filter((at) => at > now - MINUTE_MS);
    if (recent.length >= PER_MINUTE) {
      tell(paths, hook, `more than ${PER_MINUTE} came in a minute`);
      context.header("Retry-After", String(Math.ceil(((recent[0] ?? now) + MINUTE_MS - now) / 1000)));
      return refuse(context, 429, "not_allowed", `A hook takes at most ${PER_MINUTE} deliveries a minute.`);
    }
    arrivals.set(key, [...recent, now]);

    const delivered = (turns.get(paths.dir) ?? Promise.resolve()).then(() =>
      deliver(paths, hook, {
        body,
        contentType: req.header("content-type"),
        event: req.header("x-github-event"),
        key: req.header("x-github-delivery") || req.header("idempotency-key"),
      }),
    );
    turns.set(
      paths.dir,
      delivered.catch((error) => tell(paths, hook, whyRefused(error))),
    );
    return context.json({ ok: true, ...(await delivered) });
  });
  app.all(route, (context) => {
    context.header("Allow", "POST");
    return refuse(context, 405, "bad_request", "A hook takes only POST.");
  });
  app.onError((error, context) => {
    // The sender is outside, so it learns no path or name of this machine's.
    console.error(`hook: ${messageOf(error)}`);
    const code = error instanceof CryoError ? error.code : "failed";
    if (code === "not_found") return refuse(context, 409, code, "This hook's loop has been removed.");
    context.header("Retry-After", "60");
    const why = code === "not_allowed" ? "Too many deliveries wait for this hook's loop" : "It could not be stored";
    return refuse(context, 503, code, `${why}. Send it again later.`);
  });
  return app;
}

/** On the server for all, an address stays good when its chamber is moved. */
function findHook(site: Site, id: string, name: string): { paths: Paths; hook: Hook } | null {
  if (site !== ALL && existsSync(site.settings)) settleHooks(site);
  const tried = new Set<string>();
  for (let next: string | null = id; next !== null && !tried.has(next); next = hooksMovedTo(next)) {
    const paths = site === ALL ? chamberWithId(next) : site;
    const hook = paths && readHook(paths, name);
    if (paths && hook) return { paths, hook };
    tried.add(next);
  }
  return null;
}

/** The sender must get its answer even when the disk takes no note. */
function tell(paths: Paths, hook: Hook, why: string): void {
  try {
    tellRefusal(paths, hook, why);
  } catch (error) {
    console.error(`hook: ${messageOf(error)}`);
  }
}

/** The body is null if it is too large. A signed one is read on all the same, since only its end shows who sent it. */
async function readBody(context: Context, hmac: Hmac | null): Promise<{ body: Buffer | null; isWhole: boolean }> {
  const readLimit = hmac ? MAX_SIGNED_BYTES : MIB;
  // A body that was never touched is drained by the server, which keeps the connection fit for the next delivery.
  if (Number(context.req.header("content-length")) > readLimit) return { body: null, isWhole: false };
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Cancelling the stream would close the connection before the answer.
  for await (const chunk of context.req.raw.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    if (bytes > readLimit) {
      context.header("Connection", "close");
      return { body: null, isWhole: false };
    }
    hmac?.update(chunk);
    if (bytes <= MIB) chunks.push(chunk);
  }
  return { body: bytes > MIB ? null : Buffer.concat(chunks), isWhole: true };
}

function whyRefused(error: unknown): string {
  const code = error instanceof CryoError ? error.code : "failed";
  if (code === "not_found") return "its loop has been removed";
  if (code === "not_allowed") return `${MAX_HOOK_CALLS} deliveries were waiting for its loop already`;
  return `it could not be stored (${messageOf(error)})`;
}

function refuse(context: Context, status: ContentfulStatusCode, code: ErrorCode, message: string): Response {
  if (status === 401) context.header("WWW-Authenticate", "Bearer");
  return context.json({ ok: false, code, message }, status);
}
