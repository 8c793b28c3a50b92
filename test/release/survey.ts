import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/protocol/client.ts";
import { until } from "../support/until.ts";
import { startWeb } from "../web/server.ts";
import { openFixture } from "./fixture.ts";

const REPORTS = [
  "status",
  "receive",
  "log",
  "history",
  "report",
  "metrics",
  "ps",
  "doctor",
  "health",
  "loop list",
  "loop show pump",
  "proposals",
  "preview p2",
  "zulip status",
  "gh status",
];
const CHANGES = ["reload", "loop add spray --run true", "loop remove spray", "notify test", "zulip pull", "gh push"];
const AGENT_REPORTS = [
  "note Noted",
  "reply Yes",
  "send Hello",
  "alert email keeper Silent",
  "receive",
  "time +1h",
  "todo add Rake --at +9d",
  "todo list",
  "todo done 1",
  "todo remove 1",
  "usage --input 1",
  "job cat fifo",
  "propose graft.md",
  "hibernate --wake +1d",
];
const REQUESTS = {
  ping: {},
  status: {},
  messages: {},
  history: {},
  log: {},
  metrics: {},
  report: {},
  send: { body: "Hello" },
  "loop.list": {},
  "loop.show": { name: "weigh" },
  "proposal.list": {},
  "proposal.preview": { proposal: "p2" },
  "channel.set": { channel: "zulip", fields: {} },
  "channel.pull": { channel: "zulip" },
  "channel.push": { channel: "zulip" },
};
const PAGES = ["/", "/page.js", "/page.css", "/icon.svg", "/api/status", "/api/messages"];
const LATER_REPORTS = [
  "status",
  "status --all",
  "ps",
  "history",
  "show 1",
  "search ladder",
  "diff 1",
  "undo 1",
  "allow",
  "hook list",
  "hook add weather",
  "loop show press",
  "telegram status",
  "slack status",
  "remember Rake",
];
const LATER_REQUESTS = {
  messages: {},
  show: { number: 1 },
  activity: {},
  search: { text: "ladder" },
  diff: { number: 1 },
  undo: { number: 1, preview: true },
  "document.read": { name: "memory" },
  kubernetes: { image: "cryo" },
};
const LATER_PAGES = ["/", "/api/chambers", "/api/budget"];
const AGENT = `#!/bin/sh
echo Working
[ "$CRYO_LOOP" = main ] && cat "$CRYO_DIR/gate"
cryo-agent hibernate --wake +1d
`;

/** What the built checkout `root` offers, as lists of names. A field is a path such as `loops[].name`. */
export async function survey(root) {
  return { commands: await commandsOf(root), ...(await exportsOf(root)), ...(await answersOf(root)) };
}

/** The same, and the answers that need what only the later chamber holds. */
export async function fullSurvey(root) {
  const earlier = await survey(root);
  const { chamber } = await openFixture("716b2ae", root);
  const { fields, note, ask } = notebook(chamber, root, "716b2ae: ");
  for (const line of LATER_REPORTS) await ask("cryo", line);
  await chamber.ok("pause");
  await chamber.start();
  for (const [cmd, params] of Object.entries(LATER_REQUESTS))
    note(`request ${cmd}`, await chamber.request(cmd, params));
  const { get } = await startWeb(chamber, "--all");
  const routes = [...earlier.routes];
  for (const path of LATER_PAGES) {
    const { status, json } = await get(path);
    if (status === 200) routes.push(`GET ${path} for all chambers`);
    if (json) note(`GET ${path}`, json);
  }
  return { ...earlier, routes, fields: { ...earlier.fields, ...fields } };
}

/** The types that the package exports, and each request's parameters as its manual gives them. */
export function declarationsOf(root, manual) {
  const read = (path) => readFileSync(join(root, path), "utf8");
  const index = read("src/protocol/index.ts");
  const whole = [...index.matchAll(/\* from "\.\/(.+)"/g)].map(([, file]) => read(`src/protocol/${file}`)).join("");
  const types = `${index.match(/\{.+\}/g)} ${whole.match(/(?<=^export (type|interface) )\w+/gm)}`.match(/\b[A-Z]\w+/g);
  const page = read(manual);
  const rows = page.slice(page.indexOf("## Requests"), page.indexOf("### Errors")).match(/^\| `.+/gm);
  const parameters = rows.flatMap((row) => {
    const [names, keys] = row
      .split("|")
      .slice(1, 3)
      .map((cell) => cell.match(/(?<=`)[a-z][\w.]*/g) ?? []);
    return names.flatMap((name) => keys.map((key) => `${name} ${key}`));
  });
  return { types, parameters };
}

/** From the definitions, since help leaves out hidden commands and other spellings. */
async function commandsOf(root) {
  const { CRYO_COMMANDS } = await import(join(root, "test/support/commands.ts"));
  const { AGENT_COMMANDS } = await import(join(root, "src/cli/agent/commands.ts"));
  const spell = (command, flags) => [
    command,
    ...(flags.join(" ").match(/(?<![\w-])--?[a-z][\w-]*/gi) ?? []).map((flag) => `${command} ${flag}`),
  ];
  return [
    ...CRYO_COMMANDS.flatMap(({ path, options = [], unlisted = [], json }) =>
      spell(`cryo ${path.join(" ")}`, [...options.map(([flag]) => flag), ...unlisted, json ? "--json" : ""]),
    ),
    ...AGENT_COMMANDS.flatMap(({ name, flags = [] }) =>
      spell(
        `cryo-agent ${name}`,
        flags.map(([flag]) => flag),
      ),
    ),
  ];
}

async function exportsOf(root) {
  const { name, bin, exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const client = await import(join(root, exports["."].default));
  return {
    programs: Object.keys(bin),
    exports: [
      ...Object.keys(exports).map((path) => join(name, path)),
      ...Object.keys(client),
      ...Object.keys(client.connect(".")).map((member) => `connect().${member}`),
    ],
  };
}

async function answersOf(root) {
  const { chamber } = await openFixture("07b6539", root);
  const { fields, note, ask } = notebook(chamber, root);
  for (const line of REPORTS) await ask("cryo", line);

  // A session of main waits at the gate, so that the agent's commands have one to speak to.
  await chamber.run("-e", ['child_process.execSync("mkfifo gate fifo")']);
  chamber.write("agent.sh", AGENT);
  chamber.write("graft.md", "# Graft\n\n## Bind\n");
  await chamber.ok("pause");
  await chamber.start();
  const web = await startWeb(chamber);
  note("cryo web", {
    ...web,
    origin: undefined,
    bearer: undefined,
    get: undefined,
    post: undefined,
    events: undefined,
  });
  const webEvents = await web.events();
  await until("the web stream", () => webEvents("status").length > 0);
  const client = connect(chamber.dir);
  await client.subscribe((event) => note(`event ${event.event}`, event));
  await chamber.ok("resume");
  const { session } = await chamber.untilStatus("a session of main", ({ current }) => current?.loop === "main");
  for (const line of [...CHANGES, "send Hello"]) await ask("cryo", line);
  for (const line of AGENT_REPORTS) await ask("cryo-agent", line, { CRYO_SESSION: String(session) });
  for (const [cmd, params] of Object.entries(REQUESTS)) note(`request ${cmd}`, await chamber.request(cmd, params));
  note("a refusal", await chamber.request("send", { id: 1 }));

  const routes = [];
  for (const path of PAGES) {
    const { status, json } = await web.get(path);
    if (status === 200) routes.push(`GET ${path}`);
    if (json) note(`GET ${path}`, json);
  }
  chamber.setAgent("cryo-agent hibernate --wake +1d");
  await chamber.request("session.cancel");
  await chamber.request("loop.resume", { name: "pump" });
  await chamber.request("loop.run", { name: "pump" });
  await until("a trip, and its alert", () => fields["event loop.tripped"] && webEvents("alert").length > 0);
  await chamber.untilStatus("the approved step", () => chamber.exists("pruned") && fields["event proposal.updated"]);
  client.close();
  for (const name of ["status", "message", "log", "session.started", "session.ended", "loop.updated", "alert"])
    for (const event of webEvents(name)) note(`GET /api/events ${name}`, event);

  // With no parameters most are refused, but not in the words that an unknown one is. `stop` goes last.
  const names = Object.keys((await import(join(root, "src/protocol/requests.ts"))).REQUESTS);
  const unknownRoute = (await web.post("/api/call/nothing", {})).body;
  for (const path of ["/api/send", "/api/wake", ...names.map((name) => `/api/call/${name}`)])
    if ((await web.post(path, "[]")).body !== unknownRoute) routes.push(`POST ${path}`);
  await ask("cryo", "web --stop");
  const requests = [];
  for (const name of [...names.filter((name) => name !== "stop"), "stop"])
    if (!/There is no request/.test((await chamber.request(name)).message)) requests.push(name);
  return { requests, routes, fields };
}

/** Collects the fields of each answer, under the name of what was asked. */
function notebook(chamber, root, prefix = "") {
  const fields = {};
  const note = (source, value) => {
    fields[prefix + source] = [...new Set([...(fields[prefix + source] ?? []), ...pathsIn(value)])].sort();
  };
  const ask = async (program, line, env = {}) => {
    const args = [...line.split(" "), "--json"];
    const { stdout, stderr } = await chamber.run(join(root, `dist/${program}.cjs`), args, { env });
    if (!stdout) throw new Error(`${program} ${line} printed no JSON: ${stderr}`);
    note(`${program} ${line}`, JSON.parse(stdout));
  };
  return { fields, note, ask };
}

function pathsIn(value, path = "") {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, `${path}[]`));
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const below = path ? `${path}.${key}` : key;
    return inner === undefined ? [] : [below, ...pathsIn(inner, below)];
  });
}
