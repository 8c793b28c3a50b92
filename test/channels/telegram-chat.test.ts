import { expect, test } from "vitest";
import { readContent } from "../../src/channels/telegram/content.ts";
import { IDLE_AGENT } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { OWNER, refuse, telegram } from "./stand-ins/telegram.ts";
import { received, untilArchived } from "./support.ts";
import { connected } from "./telegram-support.ts";

const PICTURE = Buffer.from("PNG");
const FORUM = -1000000000077;
const paragraph = (text) => ({ type: "paragraph", text });
const rich = (...blocks) => ({ rich_message: { blocks } });
const inSession = (number, script) => `if [ "$CRYO_SESSION" = ${number} ]; then ${script}; fi\n${IDLE_AGENT}`;

test.each([
  [
    rich(
      { type: "blockquote", blocks: [paragraph("/stop")], credit: "Dana" },
      paragraph(["See ", { type: "url", text: { type: "bold", text: "this" }, url: "https://a.b" }]),
      { type: "list", items: [{ label: "•", has_checkbox: true, blocks: [paragraph("Dig")] }] },
      { type: "table", cells: [[{ text: "a|b" }, {}]], caption: "Beds" },
    ),
    {
      text: "> /stop\n\nDana\n\nSee [this](https://a.b)\n\n- [ ] Dig\n\n| a\\|b |  |\n| --- | --- |\n\nBeds",
      unread: [],
    },
  ],
  [
    rich({ type: "photo", photo: [{ file_id: "f" }], caption: { text: "A fern" } }, { type: "hologram" }),
    { text: "A fern", files: [["photo.jpg", { file_id: "f" }]], unread: ["hologram"] },
  ],
  [
    { checklist: { title: "Today", tasks: [{ text: "Dig", completion_date: 1 }, { text: "Sow" }] } },
    { text: "Checklist: Today\n\n- [x] Dig\n- [ ] Sow" },
  ],
  [{ text: "/stop", entities: [{ type: "blockquote", offset: 0, length: 5 }] }, { text: "> /stop" }],
  [
    { caption: "Look", paid_media: {} },
    { text: "Look", unread: ["paid_media"] },
  ],
  [
    { message_id: 1, date: 1, hologram: {} },
    { text: "", unread: ["hologram"] },
  ],
])("%j is read", (message, expected) => {
  expect(readContent(message)).toMatchObject(expected);
});

test("what can't be read is answered as not received, and news of the chat is not", async () => {
  const server = await telegram();
  const chamber = await connected(server);
  await chamber.ok("pause");
  server.say(OWNER, undefined, { pinned_message: {} });
  server.say(OWNER, undefined, { story: {} });
  server.say(OWNER, undefined, rich({ type: "table" }));
  server.edit(OWNER, "Friday");
  server.say(OWNER, undefined, rich(paragraph("Water the beans")));
  await chamber.ok("tick");
  expect(received(chamber)).toEqual(["Water the beans"]);
  expect(server.posts.map(({ text }) => text)).toEqual(
    [/not received.*story/, /not received.*unknown/, /edit was not received/].map((one) => expect.stringMatching(one)),
  );
});

test("a topic is answered in it, also after a button, and outside it once it is closed", async () => {
  const server = await telegram(FORUM);
  const agent = inSession(2, 'cryo-agent reply --question "Which bed?" --choice North');
  await (await connected(server, { agent })).start(1);
  const topic = { message_thread_id: 7, is_topic_message: true };
  server.say(OWNER, "Sow", topic);
  const question = await server.next(/Which bed/);
  server.press(OWNER, question, "North");
  expect([question.topic, (await server.next(/done 3/)).topic]).toEqual([7, 7]);

  server.say(OWNER, "/status", topic);
  expect((await server.next(/Today/)).topic).toBe(7);
  server.fault = ({ params }) => params.message_thread_id === 7 && refuse(400, "Bad Request: TOPIC_CLOSED");
  server.say(OWNER, "/help", topic);
  server.say(OWNER, "/pause", { message_thread_id: 3 });
  expect([(await server.next(/Anything else/)).topic, (await server.next(/Paused/)).topic]).toEqual([
    undefined,
    undefined,
  ]);
});

test("a file that the group bars is named, and the rest goes on", async () => {
  const server = await telegram();
  server.fault = ({ method }) =>
    /Photo|Document/.test(method) && refuse(400, "Bad Request: not enough rights to send photos to the chat");
  const agent = inSession(1, "cryo-agent send First --attach a.png; cryo-agent send Second");
  await (await connected(server, { agent, files: { "a.png": PICTURE } })).ok("tick");
  expect(server.posts.map(({ text }) => text)).toEqual(
    [/First/, /could not be posted.*a\.png.*not enough rights/s, /Second/].map((one) => expect.stringMatching(one)),
  );
});

test("ticks count their tries together, so neither a file nor a message holds up the rest", async () => {
  const server = await telegram();
  const agent = inSession(1, "cryo-agent send forbidden; cryo-agent send Second");
  const chamber = await connected(server, { agent });
  chamber.write("cryo.toml", 'agent = "./agent.sh"\n');
  await chamber.ok("reload");
  server.fault = ({ method, params }) =>
    method === "download" ? refuse(500, "Broken") : params.text?.includes("forbidden") && refuse(400, "Bad Request");
  server.sendPhoto(OWNER, "Look", PICTURE);
  server.say(OWNER, "Later");
  for (let tick = 0; tick < 5; tick += 1) await chamber.ok("tick");
  expect(received(chamber)).toEqual([expect.stringMatching(/^Look.*was not received/s), "Later"]);
  await server.next(/was refused/);
  await server.next(/Second/);
});

test("a tick posts the command to type, and no button that nobody would hear", async () => {
  const server = await telegram();
  const files = { "proposal.md": "# Plant\n\n## Dig\n\nDig a bed.\n" };
  await (await connected(server, { agent: inSession(1, "cryo-agent propose - < proposal.md"), files })).ok("tick");
  expect((await server.next(/\/approve p1/)).buttons).toEqual([]);
});

test("the pictures of an album share a session", async () => {
  const server = await telegram();
  const chamber = await (await connected(server)).start(1);
  const send = (caption) => server.sendPhoto(OWNER, caption, PICTURE, 3, { media_group_id: "g" });
  const polls = () => server.calls.filter(({ method }) => method === "getUpdates").length;
  await until("a poll that waits", () => polls() >= 2);
  server.fault = ({ method }) => {
    if (method === "getUpdates" && server.updates.length === 1) send();
  };
  send("Compare these");
  expect((await chamber.sessions(2))[1].messages).toHaveLength(2);
});

test("the chat is told, after the agent's last words, that a finished chamber no longer reads it", async () => {
  const server = await telegram();
  const chamber = await connected(server, { agent: "cryo-agent send Done; cryo-agent hibernate --complete" });
  await chamber.start(1);
  await untilArchived(chamber, 1);
  await until("the daemon to exit", () => chamber.log().includes("exited cleanly"));
  expect(server.posts.map(({ text }) => text)).toEqual([
    expect.stringContaining("Done"),
    expect.stringMatching(/no longer reads this chat.*cryo start/),
  ]);
});
