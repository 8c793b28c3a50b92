import notifier from "node-notifier";

const GIVE_UP_MS = 5000;
const [title = "", text = ""] = process.argv.slice(2);

/** This process leads a group of its own, so this also ends a notifier that hangs. */
function finish(): void {
  process.kill(-process.pid, "SIGKILL");
}

setTimeout(finish, GIVE_UP_MS);
// notify-send would take a leading dash for an option, and its daemon reads tags as markup.
const message =
  process.platform === "linux" ? text.replace(/^-/, " -").replaceAll("&", "&amp;").replaceAll("<", "&lt;") : text;
notifier.notify({ title, message }, finish);
