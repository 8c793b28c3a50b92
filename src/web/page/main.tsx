import { render } from "preact";
import { App } from "./app.tsx";

// The token is in a cookie by now, and is better kept out of the address bar.
if (location.search) history.replaceState(null, "", `/${location.hash}`);
render(<App />, document.body);
