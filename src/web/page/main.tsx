import { render } from "preact";
import { AllChambers } from "./all.tsx";
import { App } from "./app.tsx";
import { apiOf, IS_ALL, OPEN_CHAMBER, pageOf, pageToken } from "./data/api.ts";

const manifest = `/manifest.webmanifest?${new URLSearchParams({ token: pageToken() })}`;
if (pageToken()) document.querySelector("link[rel=manifest]")?.setAttribute("href", manifest);
// The token is stored by now, and is better kept out of the address bar.
if (location.search) history.replaceState(null, "", `${OPEN_CHAMBER ? pageOf(OPEN_CHAMBER) : "/"}${location.hash}`);
render(OPEN_CHAMBER ? <App api={apiOf(OPEN_CHAMBER)} /> : IS_ALL ? <AllChambers /> : <App api="/api" />, document.body);
