import { Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { CryoError, type ErrorCode, messageOf } from "../../core/errors.ts";
import { allRoutes, type Lifecycle } from "./all-routes.ts";
import { addAssets, OPEN_PATHS } from "./assets.ts";
import { chamberRoutes } from "./chamber-routes.ts";
import { type Access, guards, refuse } from "./guards.ts";
import { hookRoutes } from "./hooks.ts";
import { ALL, type Site } from "./site.ts";

const HTTP_STATUS: Record<ErrorCode, ContentfulStatusCode> = {
  bad_request: 400,
  not_found: 404,
  not_allowed: 409,
  no_session: 409,
  bad_settings: 500,
  damaged: 500,
  failed: 500,
  no_access: 500,
  disconnected: 503,
  no_daemon: 503,
  timeout: 504,
};

export function createApp(site: Site, access: Access, lifecycle: Lifecycle): Hono {
  const app = new Hono();
  app.route("/hooks", hookRoutes(site));
  app.use(...guards(access, OPEN_PATHS));
  addAssets(app, site, access.token);
  app.route("/api", site === ALL ? allRoutes(lifecycle) : chamberRoutes(() => site));

  app.notFound((context) => refuse(context, 404, "not_found", "There is no such route. docs/web.md lists them."));
  app.onError((error, context) => {
    const code = error instanceof CryoError ? error.code : "failed";
    return refuse(context, HTTP_STATUS[code], code, messageOf(error));
  });
  return app;
}
