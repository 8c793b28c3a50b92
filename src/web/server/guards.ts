import { createHmac } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { except } from "hono/combine";
import { deleteCookie, getCookie } from "hono/cookie";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { ErrorCode } from "../../core/errors.ts";
import { MAX_LINE_BYTES } from "../../protocol/requests.ts";
import { LINE_TOO_LONG } from "../../protocol/socket.ts";
import { matchesSecret } from "../../system/hash.ts";
import { isOwnHost } from "./site.ts";

const EVENTS = /^\/api(\/chambers\/[^/]+)?\/events$/;
/** Where files are posted, and under which each is fetched by its name. */
const ATTACHMENTS = /^\/api(\/chambers\/[^/]+)?\/attachments(\/|$)/;
const [SELF, NONE] = [["'self'"], ["'none'"]];

export const MANIFEST = "/manifest.webmanifest";

export interface Access {
  token: string;
  /** The one that prints the link. */
  command: string;
  host: string;
  allowedHosts: string[];
}

/** What every request passes, in order. The `open` paths hold nothing of a chamber, and need no token. */
export function guards(access: Access, open: string[]): MiddlewareHandler[] {
  return [
    async (context, next) => {
      await next();
      // Should a browser ever open a file as a page, it runs nothing and has no origin.
      if (ATTACHMENTS.test(context.req.path))
        context.res.headers.set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'");
    },
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        imgSrc: SELF,
        connectSrc: SELF,
        manifestSrc: SELF,
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
        requireTrustedTypesFor: ["'script'"],
      },
      // With no-referrer, a browser may send the page's own requests with "Origin: null".
      referrerPolicy: "same-origin",
      strictTransportSecurity: false,
      xFrameOptions: "DENY",
    }),
    async (context, next) => {
      await next();
      context.res.headers.set("Cache-Control", "no-store");
    },
    ownSite(access),
    withoutCookie(access),
    // A link with a wrong token is refused, so that it never replaces the one that the page has stored.
    except(({ req }) => open.includes(req.path) && req.query("token") === undefined, withToken(access)),
    // An upload has a limit of its own, and is never held in memory.
    except(
      ({ req }) => ATTACHMENTS.test(req.path),
      bodyLimit({ maxSize: MAX_LINE_BYTES, onError: (context) => refuse(context, 413, "bad_request", LINE_TOO_LONG) }),
    ),
  ];
}

/** JSON in the socket's form for a program, and a sentence for a person at a browser. */
export function refuse(context: Context, status: ContentfulStatusCode, code: ErrorCode, message: string): Response {
  if (context.req.path.startsWith("/api/")) return context.json({ ok: false, code, message }, status);
  return context.text(`${message}\n`, status);
}

function ownSite({ command, host, allowedHosts }: Access): MiddlewareHandler {
  return async (context, next) => {
    const { host: named = "", origin } = context.req.header();
    if (!isOwnHost(named, host, allowedHosts)) {
      const message = `This server does not go by that name. To allow it, run \`${command} --allow-host NAME\`.`;
      return refuse(context, 403, "not_allowed", message);
    }
    const ownOrigins = [named, ...allowedHosts].flatMap((name) => [`http://${name}`, `https://${name}`]);
    if (origin !== undefined && !ownOrigins.some((own) => own.toLowerCase() === origin))
      return refuse(context, 403, "not_allowed", "Requests from another site's page are refused.");
    return next();
  };
}

/** A browser sends a cookie to every port of its host. So none is accepted, and one that holds the token is taken back. */
function withoutCookie({ token }: Access): MiddlewareHandler {
  return async (context, next) => {
    for (const [name, value] of Object.entries(getCookie(context)))
      if (matchesSecret(value, token)) deleteCookie(context, name);
    return next();
  };
}

function withToken({ command, token }: Access): MiddlewareHandler {
  return async (context, next) => {
    const { req } = context;
    const bearer = /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];
    const linked = req.path === "/" || req.path === MANIFEST ? req.query("token") : undefined;
    // A picture, a download and an EventSource can't send a header. Each gets a pass, which reads that one path.
    const takesPass = ["GET", "HEAD"].includes(req.method) && (ATTACHMENTS.test(req.path) || EVENTS.test(req.path));
    const { pathname } = new URL(req.url);
    const pass = takesPass && createHmac("sha256", token).update(pathname).digest("hex");
    if (matchesSecret(bearer, token) || matchesSecret(linked, token)) {
      if (pass) context.header("Content-Location", `${pathname}?pass=${pass}`);
    } else if (!pass || !matchesSecret(req.query("pass"), pass)) {
      context.header("WWW-Authenticate", "Bearer");
      const message = `This needs the page's token. Run \`${command}\` where it was started, and open the link that it prints.`;
      return refuse(context, 401, "no_access", message);
    }
    return next();
  };
}
