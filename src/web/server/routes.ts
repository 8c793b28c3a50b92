import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { type Context, Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { caller } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { type KnownChamber, listChambers, listedChambers, presentPaths } from "../../app/chambers.ts";
import { ownName } from "../../chamber/settings/config.ts";
import { readSharedConfig } from "../../chamber/shared/config.ts";
import { readSharedSpend } from "../../chamber/shared/spend.ts";
import { CryoError, type ErrorCode, messageOf } from "../../core/errors.ts";
import { mustWait } from "../../core/presenter.ts";
import { totalCost } from "../../protocol/chambers.ts";
import { anyText, checkParams, maybeFlag, maybeText, row } from "../../protocol/params.ts";
import type { Accepted } from "../../protocol/requests.ts";
import type { JobChoices, NewJob } from "../../protocol/settings.ts";
import { onPage } from "../../protocol/views.ts";
import { packagePath } from "../../system/installation.ts";
import type { SharedBudget } from "../wire.ts";
import { chamberRoutes, paramsOf } from "./chamber-routes.ts";
import { type Access, guards, MANIFEST, refuse } from "./guards.ts";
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

  app.notFound((context) =>
    refuse(context, 404, "not_found", "There is no such route. docs/reference/api.md lists them."),
  );
  app.onError((error, context) => {
    const code = error instanceof CryoError ? error.code : "failed";
    return refuse(context, HTTP_STATUS[code], code, messageOf(error));
  });
  return app;
}

/** Making a chamber, and starting and stopping its daemon, is the commands' work, so they hand it in. */
export interface Lifecycle extends Record<"start" | "stop", (chamber: KnownChamber) => Promise<string>> {
  choices(): JobChoices;
  make(job: NewJob): Promise<Accepted & { id: string }>;
}

const NEW_JOB = row(
  { from: "person", needs: "nothing" },
  { name: anyText, plan: maybeText, example: maybeText, start: maybeFlag },
);

/** The API of the page for all chambers. */
function allRoutes(lifecycle: Lifecycle): Hono {
  const app = new Hono();
  const changing = new Set<string>();
  app.get("/chambers", async (context) => context.json(await listChambers()));
  app.get("/new", (context) => context.json(lifecycle.choices()));
  app.post("/chambers", async (context) => {
    const { id, ...answer } = await lifecycle.make(
      checkParams("A new job", NEW_JOB, await paramsOf(context)) as NewJob,
    );
    return context.json({ ok: true, ...answer, data: { id } });
  });
  app.get("/budget", (context) => context.json(sharedBudget(Date.now())));
  app.get("/chambers/:id", async (context) => {
    const { id, name, dir } = await chamberOf(context);
    return context.json({ id, name, dir });
  });
  for (const action of ["start", "stop"] as const) {
    app.post(`/chambers/:id/${action}`, async (context) => {
      const chamber = await chamberOf(context);
      if (changing.has(chamber.id))
        throw new CryoError("not_allowed", `${chamber.name} is being started or stopped. Try again in a moment.`);
      changing.add(chamber.id);
      const message = await lifecycle[action](chamber).finally(() => changing.delete(chamber.id));
      return context.json({ ok: true, ...(action === "start" ? await withHold(chamber, message) : { message }) });
    });
  }
  app.route(
    "/chambers/:id",
    chamberRoutes(async (context) => presentPaths(await chamberOf(context))),
  );
  return app;
}

/** A chamber that has started may still be paused, or at a limit. */
async function withHold({ paths }: KnownChamber, message: string): Promise<Accepted> {
  const { data: status } = await caller(paths)("status").catch(() => ({ data: null }));
  if (status?.phase === "paused") {
    const held_by = status.main_status === "tripped" && !status.paused ? "tripped" : "paused";
    return { message: mustWait(message, status.reason), on_page: mustWait(message, onPage(status.outlook)), held_by };
  }
  if (!status?.limit || status.phase === "running") return { message };
  return {
    message: mustWait(message, status.limit.reason),
    on_page: mustWait(message, status.limit.on_page),
    held_by: "limit",
  };
}

/** An id is only ever looked up, so no address can name a folder. */
async function chamberOf({ req }: Context): Promise<KnownChamber> {
  const chamber = (await listedChambers()).find(({ id }) => id === req.param("id"));
  if (chamber) return chamber;
  throw new CryoError("not_found", "There is no such chamber. It may have been cancelled or moved.");
}

/** The count is the one that the daemons go by, so it includes chambers that are gone. */
function sharedBudget(now: number): SharedBudget {
  const { limits, problems } = readSharedConfig();
  const spent = (period: "day" | "month"): number | null =>
    totalCost(readSharedSpend(period, now).map(({ costUsd }) => costUsd));
  return {
    cost_today: spent("day"),
    cost_month: spent("month"),
    cost_per_day: limits.costPerDay,
    cost_per_month: limits.costPerMonth,
    parallel_sessions: limits.parallelSessions,
    problems,
  };
}

const PHONE_ICONS = [192, 512].map((size) => ({ src: `/icon-${size}.png`, sizes: `${size}x${size}` }));
const ASSETS: [route: string, type: string][] = [
  ["/page.js", "text/javascript; charset=utf-8"],
  ["/page.css", "text/css; charset=utf-8"],
  ["/icon.svg", "image/svg+xml; charset=utf-8"],
  ...PHONE_ICONS.map(({ src }): [string, string] => [src, "image/png"]),
];

/** The same for everyone. A reload or a bookmark asks for them before any script can add the token. */
const OPEN_PATHS = ["/", ...ASSETS.map(([route]) => route)];

/** The page's own files. */
function addAssets(app: Hono, site: Site, token: string): void {
  const read = (file: string): Buffer<ArrayBuffer> => readFileSync(packagePath("dist", "web", file));
  const html = `${read("index.html")}`.replace("<body>", site === ALL ? "<body data-all>" : "<body>");
  app.get("/", (context) => context.body(html, 200, { "Content-Type": "text/html; charset=utf-8" }));
  for (const [route, type] of ASSETS) {
    const content = read(basename(route));
    app.get(route, (context) => context.body(content, 200, { "Content-Type": type }));
  }
  app.get(MANIFEST, (context) =>
    context.json(manifestOf(site, token), 200, { "Content-Type": "application/manifest+json" }),
  );
}

function manifestOf(site: Site, token: string): object {
  const name = site === ALL ? "cryo" : ownName(site, new Chamber(site).config);
  return {
    id: "/",
    name: site === ALL ? "cryo: all chambers" : `cryo: ${name}`,
    short_name: name,
    // A page on an iPhone's home screen may not have the browser's storage, so it gets the token at each start.
    start_url: `/?token=${token}`,
    scope: "/",
    display: "standalone",
    theme_color: "#0b6fa4",
    background_color: "#f4f6f9",
    icons: PHONE_ICONS.map((icon) => ({ ...icon, type: "image/png", purpose: "any maskable" })),
  };
}
