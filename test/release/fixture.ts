import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { OWNER as GH_OWNER, github } from "../channels/stand-ins/github.ts";
import { serve } from "../channels/stand-ins/server.ts";
import { slack } from "../channels/stand-ins/slack.ts";
import { telegram } from "../channels/stand-ins/telegram.ts";
import { zulip } from "../channels/stand-ins/zulip.ts";
import { CRYO, CRYO_AGENT, makeChamber, ROOT } from "../support/chamber.ts";

export const FIXTURE = join(ROOT, "test/fixtures/release");
export const HOUR_MS = 3_600_000;

/** An empty chamber with stand-ins for its channels. Its commands are those of the built checkout `root`, at the time `now`. */
export async function setScene(root, now) {
  const servers = {
    zulip: await zulip(),
    gh: await github(),
    hook: await serve(),
    telegram: await telegram(),
    slack: await slack(),
  };
  const chamber = makeChamber({ bare: true, name: "orchard" });
  const shiftFile = join(chamber.root, "shift");
  chamber.write(shiftFile, String(now - Date.now()));
  Object.assign(chamber.env, {
    NODE_OPTIONS: `--require "${join(ROOT, "test/support/shifted-clock.cjs")}"`,
    CLOCK_SHIFT_FILE: shiftFile,
  });
  const [cryo, cryoAgent] = [CRYO, CRYO_AGENT].map((path) => join(root, "dist", basename(path)));
  chamber.cryo = (...args) => chamber.run(cryo, args);
  chamber.cryoAgent = (...args) => chamber.run(cryoAgent, args);
  chamber.addProgram("gh", `echo ${servers.gh.state.token}`);
  const quota = join(ROOT, "test/fixtures/agents/claude/quota.stdout");
  chamber.addProgram("claude", `cat >/dev/null; sed s/1798199292/${(now + 3 * HOUR_MS) / 1000}/ "${quota}"; exit 1`);
  return { chamber, servers, now };
}

/** A script in Claude Code's place. It keeps its arguments and prompt in the home folder, where no checkpoint sees them. */
export function setClaude(chamber, body) {
  const keep = 'echo "$*" > ~/arguments.$CRYO_SESSION; cp "$CRYO_PROMPT_FILE" ~/prompt.$CRYO_SESSION';
  chamber.addProgram("claude", `[ -n "$CRYO_SESSION" ] || exit 0\n${keep}\n${body}`);
}

/**
 * Copies the chamber and what cryo keeps outside it into the fixture `name`, with placeholders for what is particular to
 * this run. A fixture with a `base` stores only the files that differ from that one's.
 */
export function saveFixture(scene, root, name, base) {
  const [modes, binary] = [{}, {}];
  const marks = Object.entries({ ...placeholders(scene), "{{node}}": process.execPath, "{{package}}": root });
  const marked = (text) => marks.reduce((result, [mark, value]) => result.replaceAll(value, mark), text);
  for (const [part, folder] of Object.entries(foldersOf(scene.chamber))) {
    fs.rmSync(join(FIXTURE, name, part), { recursive: true, force: true });
    if (!fs.existsSync(folder)) continue;
    for (const below of ["", ...fs.readdirSync(folder, { recursive: true }).sort()]) {
      const stat = fs.statSync(join(folder, below));
      // An open claim names its machine, and any other would wait for it to run out.
      if (stat.isSocket() || (/\/owner\.\d+$/.test(below) && stat.size > 0)) continue;
      const file = marked(join(part, below));
      modes[file + (stat.isDirectory() ? "/" : "")] = (stat.mode & 0o777).toString(8);
      if (stat.isDirectory()) continue;
      const bytes = fs.readFileSync(join(folder, below));
      if (!isUtf8(bytes) || bytes.includes(0)) binary[file] = bytes.toString("base64");
      else if (!base || readIfStored(`${base}/${file}`) !== marked(String(bytes))) {
        fs.mkdirSync(dirname(storedPath(`${name}/${file}`)), { recursive: true });
        fs.writeFileSync(storedPath(`${name}/${file}`), marked(String(bytes)));
      }
    }
  }
  const { zulip, gh, telegram } = scene.servers;
  const comments = gh.state.discussions[0]?.children.map(({ body, createdAt }) => ({ body, createdAt })) ?? [];
  const services = {
    zulip: zulip.state,
    comments,
    telegram: { posts: telegram.posts, nextUpdate: telegram.nextUpdate },
  };
  writeJson(`${name}/scene.json`, { writtenAt: scene.now, base, modes, binary, ...services });
}

/** The fixture as the release left it, in a folder of this test's own. The clock says ten minutes later, so nothing ages. */
export async function openFixture(name, root = ROOT) {
  const { writtenAt, base, modes, binary = {}, zulip, comments, telegram } = readJson(`${name}/scene.json`);
  const scene = await setScene(root, writtenAt + 600_000);
  Object.assign(scene.servers.zulip.state, zulip);
  Object.assign(scene.servers.telegram, telegram);
  scene.servers.gh.start("cryo: orchard");
  for (const { body, createdAt } of comments) scene.servers.gh.say(GH_OWNER, body, { at: createdAt });
  const marks = Object.entries(placeholders(scene));
  const filled = (text) => marks.reduce((result, [mark, value]) => result.replaceAll(mark, value), text);
  for (const [file, mode] of Object.entries(modes)) {
    const [part, ...below] = filled(file).split("/");
    const path = join(foldersOf(scene.chamber)[part], ...below);
    if (file.endsWith("/")) fs.mkdirSync(path, { recursive: true });
    else {
      if (file in binary) fs.writeFileSync(path, binary[file], "base64");
      else fs.writeFileSync(path, filled(readIfStored(`${name}/${file}`) ?? readStored(`${base}/${file}`)));
      fs.utimesSync(path, writtenAt / 1000, writtenAt / 1000);
    }
    fs.chmodSync(path, Number.parseInt(mode, 8));
  }
  return { ...scene, writtenAt };
}

const readIfStored = (name) => (fs.existsSync(storedPath(name)) ? readStored(name) : null);
export const readStored = (name) => fs.readFileSync(storedPath(name), "utf8");
export const readJson = (name) => JSON.parse(readStored(name));
export const writeJson = (name, value) => fs.writeFileSync(join(FIXTURE, name), `${JSON.stringify(value, null, 2)}\n`);

/** Under their own names, `.git` and `.gitignore` would keep files out of this repository. */
const storedPath = (name) => join(FIXTURE, name.replace(/\/\.git/g, "/git"));

function placeholders({ chamber, servers }) {
  const hosts = Object.entries(servers).map(([name, { url }]) => [`{{${name}}}`, new URL(url).host]);
  const { dev, ino } = fs.statSync(chamber.dir, { bigint: true });
  const places = { "{{root}}": chamber.root, "{{id}}": idOf(chamber), "{{folder}}": `${dev}:${ino}` };
  return { ...places, ...Object.fromEntries(hosts) };
}

/** These are named as the releases named them, whatever the source does today. */
function foldersOf(chamber) {
  const state = join(chamber.home, ".local/state/cryo");
  return {
    chamber: chamber.dir,
    home: join(state, "chambers", idOf(chamber)),
    shared: join(state, "shared"),
    bots: join(state, "bots"),
    config: join(chamber.home, ".config/cryo"),
  };
}

function idOf({ dir }) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(dir)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `${basename(dir)}-${hash.toString(16).padStart(16, "0")}`;
}
