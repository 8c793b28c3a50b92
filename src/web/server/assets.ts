import { readFileSync } from "node:fs";
import { basename } from "node:path";
import type { Hono } from "hono";
import { Chamber } from "../../app/chamber.ts";
import { ownName } from "../../chamber/settings/name.ts";
import { packagePath } from "../../system/installation.ts";
import { MANIFEST } from "./guards.ts";
import { ALL, type Site } from "./site.ts";

const PHONE_ICONS = [192, 512].map((size) => ({ src: `/icon-${size}.png`, sizes: `${size}x${size}` }));
const ASSETS: [route: string, type: string][] = [
  ["/page.js", "text/javascript; charset=utf-8"],
  ["/page.css", "text/css; charset=utf-8"],
  ["/icon.svg", "image/svg+xml; charset=utf-8"],
  ...PHONE_ICONS.map(({ src }): [string, string] => [src, "image/png"]),
];

/** The same for everyone. A reload or a bookmark asks for them before any script can add the token. */
export const OPEN_PATHS = ["/", ...ASSETS.map(([route]) => route)];

/** The page's own files. */
export function addAssets(app: Hono, site: Site, token: string): void {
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
