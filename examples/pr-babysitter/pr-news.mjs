#!/usr/bin/env node
// ./pr-news.mjs list           prints what needs the agent; exits 0 if anything does, 1 if not, 2 if gh failed
// ./pr-news.mjs handled ID...  leaves those items out from now on
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";

const HANDLED = new URL("pr-handled.txt", import.meta.url);
const FAILED = ["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"];
// Anyone can comment on a public repository, and what is listed here reaches an agent that can push.
const TRUSTED = ["OWNER", "MEMBER", "COLLABORATOR"];

const [command, ...ids] = process.argv.slice(2);
if (command === "handled") {
  appendFileSync(HANDLED, ids.map((id) => `${id}\n`).join(""));
} else {
  const handled = existsSync(HANDLED) ? readFileSync(HANDLED, "utf8").split("\n") : [];
  const news = items().filter(([id]) => !handled.includes(id));
  console.log(news.map(([id, text]) => `${id}: ${text}`).join("\n\n") || "Nothing new.");
  process.exitCode = news.length > 0 ? 0 : 1;
}

function items() {
  const fields = "number,state,headRefOid,mergeable,statusCheckRollup,reviews,comments";
  const pr = JSON.parse(gh("pr", "view", "--json", fields));
  if (pr.state !== "OPEN") return [["ended", `The pull request is ${pr.state.toLowerCase()}.`]];
  const commit = pr.headRefOid.slice(0, 7);
  const lineComments = gh("api", `repos/{owner}/{repo}/pulls/${pr.number}/comments`, "--paginate", "--jq", ".[]|@json")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  return [
    ...(pr.mergeable === "CONFLICTING" ? [[`conflict-${commit}`, "The branch conflicts with its base."]] : []),
    ...(pr.statusCheckRollup ?? []).flatMap((check) => failure(check, commit)),
    ...[...pr.reviews, ...pr.comments].flatMap((it) => remark(it, it.author?.login, it.authorAssociation)),
    ...lineComments.flatMap((it) => remark(it, `${it.user?.login} on ${it.path}:${it.line}`, it.author_association)),
  ];
}

/** The id has the time in it, so that a check that is run again and fails again is news. */
function failure({ name, context, conclusion, state, startedAt, detailsUrl, targetUrl }, commit) {
  if (!FAILED.includes(conclusion || state)) return [];
  const id = `check-${commit}-${name ?? context}-${startedAt}`.replace(/[^\w-]/g, "");
  return [[id, `The check "${name ?? context}" failed: ${detailsUrl ?? targetUrl}`]];
}

function remark({ id, body }, who, association) {
  if (!TRUSTED.includes(association) || !body.trim() || body.startsWith("[agent]")) return [];
  return [[String(id), `${who} wrote:\n${body}`]];
}

function gh(...args) {
  try {
    return execFileSync("gh", args, { encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 });
  } catch (error) {
    console.error(`gh failed: ${error.stderr || error.message}`);
    process.exit(2);
  }
}
