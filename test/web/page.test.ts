// One file runs them all, so that they share one browser.
import "./page/basics.ts";
import "./page/record.ts";
import "./page/steering.ts";
import "./page/reading.ts";
import "./page/everything.ts";
import "./page/permissions.ts";
import "./page/conversation.ts";
import "./page/many.ts";
import "./page/presses.ts";
import "./page/tasks.ts";
import "./page/settings.ts";
import "./page/truth.ts";
