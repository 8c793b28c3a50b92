import * as fs from "node:fs";
import { expect, test } from "vitest";
import { Chamber } from "../../src/app/chamber.ts";
import { localHost } from "../../src/app/host.ts";
import { handleRequest } from "../../src/app/requests/handle.ts";
import { findRecord, readHistory } from "../../src/chamber/history.ts";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { pruneSessions } from "../../src/chamber/sessions/prune.ts";
import { readTranscript, TranscriptWriter } from "../../src/chamber/sessions/transcript.ts";
import { presentable, scriptItems } from "../../src/core/clean-text.ts";
import { makeChamber } from "../support/chamber.ts";

const DAY = 86_400_000;
const START = Date.parse("2026-01-01T00:00:00Z");
const said = (text) => ({ kind: "text", text });
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

/** A chamber with a session a day. `more` gives a session's other fields, and its `items`. */
function aged(count, more = () => ({})) {
  const chamber = makeChamber();
  const lines = range(1, count).map((session) => {
    const at = new Date(START + session * DAY).toISOString();
    const { items, ...fields } = more(session);
    if (items)
      chamber.write(
        `.cryo/sessions/${session}/transcript.jsonl`,
        items.map((item) => `${JSON.stringify(item)}\n`).join(""),
      );
    const plain = { loop: "main", outcome: "ok", summary: null, notes: [], messages: [] };
    return `${JSON.stringify({ session, started_at: at, ended_at: at, ...plain, ...fields })}\n`;
  });
  chamber.write(".cryo/history.jsonl", lines.join(""));
  const paths = chamberPaths(chamber.dir);
  const ask = (cmd, params) => handleRequest(localHost(new Chamber(paths)), { cmd, ...params });
  return {
    chamber,
    paths,
    ask,
    kept: () =>
      fs
        .readdirSync(chamber.path(".cryo/sessions"))
        .map(Number)
        .sort((a, b) => a - b),
  };
}

test("a transcript is whole up to its limit, and past it keeps its start and end", () => {
  const { dir } = makeChamber();
  const write = (count) => {
    const writer = new TranscriptWriter(() => dir, 10_000);
    for (const index of range(1, count)) writer.add([said(String(index).padEnd(74))]);
    const running = readTranscript(dir).items;
    writer.finish();
    expect(readTranscript(dir).items).toEqual(running);
    expect(fs.statSync(`${dir}/transcript.jsonl`).size).toBeLessThanOrEqual(10_000);
    return running.map(({ text }) => Number(text) || "gap");
  };
  const long = write(1000);
  expect(long).toEqual([...range(1, 50), "gap", ...range(1000 - (long.length - 52), 1000)]);
  expect(long.length).toBeGreaterThan(74);
  expect(write(100)).toEqual(range(1, 100));
});

test("an item over 64 KiB keeps its start and end, and a script's ordinary lines are never cut", () => {
  const long = `start${"é".repeat(100_000)}end`;
  for (const item of [said(long), { kind: "tool_call", name: "Write", text: long, input: long }]) {
    const [{ text, input = "" }] = presentable(item, (same) => same);
    expect(text).toMatch(/^starté+\n.*left out.*\né+end$/);
    expect(Buffer.byteLength(text + input)).toBeLessThanOrEqual(64 * 1024);
  }
  const lines = `${range(1, 50_000).join("\n\n")}\n`;
  expect(
    scriptItems(lines)
      .map(({ text }) => `${text}\n`)
      .join(""),
  ).toBe(lines);
});

test("every record and every page of history is found, past torn lines", () => {
  const { chamber, paths } = aged(300, (session) => ({ summary: "x".repeat(session % 50 === 0 ? 9000 : session) }));
  chamber.write(
    ".cryo/history.jsonl",
    chamber.read(".cryo/history.jsonl").replace(/\n(?=\{"session":\d+7,)/g, '\n{"ses\n'),
  );
  for (const session of range(1, 300)) {
    expect(findRecord(paths, session).session).toBe(session);
    const page = readHistory(paths, { before: session, limit: 3 });
    expect(page.map((record) => record.session)).toEqual(range(Math.max(1, session - 3), session - 1));
  }
  expect(findRecord(paths, 301)).toBeNull();
});

test("history filters by failure and time", async () => {
  const outcomes = ["failed", "ok", "timeout", "cancelled", "interrupted"];
  const { ask } = aged(5, (session) => ({ outcome: outcomes[session - 1] }));
  const numbers = async (params) => (await ask("history", params)).data.map(({ session }) => session);
  expect(await numbers({ failed: true })).toEqual([1, 3, 5]);
  expect(await numbers({ failed: true, since: "2026-01-03T12:00Z", before: 5 })).toEqual([3]);
  expect(await ask("history", { since: "soon" })).toMatchObject({ code: "bad_request" });
});

test("show pages a transcript, and gives the line of history where that is all", async () => {
  const { ask } = aged(2, (session) => (session === 2 ? { items: range(0, 9).map((n) => said(`${n}`)) } : {}));
  const page = async (params) => (await ask("show", params)).data;
  expect(await page({ from: 3, limit: 2 })).toMatchObject({
    transcript: [said("3"), said("4")],
    transcript_length: 10,
  });
  expect(await page({ from: -1 })).toMatchObject({ session: 2, transcript: [said("9")], transcript_from: 9 });
  expect((await page({ from: 99 })).transcript).toEqual([]);
  expect(await page({ number: 1 })).toMatchObject({
    kept: false,
    outcome: "ok",
    transcript: [],
    checks: [],
    changes: [],
  });
  expect(await ask("show", { number: 3 })).toMatchObject({ code: "not_found" });
});

test("search finds plain text in any case, newest first", async () => {
  const sessions = [
    { items: [said('said "C:\\Users" (a+b)\tΟΔΟΣ'), said("Straße, cafe\u0301")], notes: ["Ärger"], messages: ["a.md"] },
    { items: [...range(1, 40).map(() => said("x".repeat(30_000))), said("ärger at last")], summary: "ÄRGER" },
    { items: [{ kind: "tool_call", name: "Write", text: "a.txt", input: "content: 会议" }] },
  ];
  const { chamber, ask } = aged(3, (session) => sessions[session - 1]);
  chamber.write("messages/inbox/archive/a.md", Buffer.from("\ufeffViel Ärger", "utf16le"));
  fs.utimesSync(chamber.path("messages/inbox/archive/a.md"), new Date(START), new Date(START));
  const find = async (text, params) =>
    (await ask("search", { text, ...params })).data.map(({ kind, session }) => `${kind} ${session}`);

  expect(await find("äRGER")).toEqual(["summary 2", "transcript 2", "note 1", "message 1"]);
  expect(await find("äRGER", { limit: 1 })).toEqual(["summary 2"]);
  expect(await find("äRGER", { since: "2026-01-02T12:00Z" })).toEqual(["summary 2", "transcript 2"]);
  for (const text of ['"c:\\users" (A+B)\t', "οδος", "STRAẞE", "CAFÉ"])
    expect(await find(text)).toEqual(["transcript 1"]);
  for (const text of ["kind", "a.b", "tΟΔΟΣ"]) expect(await find(text)).toEqual([]);
  expect((await ask("search", { text: "会议" })).data).toMatchObject([
    { path: ".cryo/sessions/3/transcript.jsonl", excerpt: "Write a.txt content: 会议" },
  ]);
});

function fakeCheckpoints(last, each) {
  const store = {
    from: 1,
    size: async () => (last - store.from + 1) * each,
    prune: async (from) => Object.assign(store, { from }),
  };
  return store;
}

test("old sessions go with their checkpoints, and history stays", async () => {
  const { chamber, paths, kept } = aged(10, () => ({ items: [said("x")] }));
  for (const session of [9, 10]) chamber.write(`.cryo/sessions/${session}/raw.out`, "unmasked");
  const order = { now: START + 10.5 * DAY, keepMs: 3 * DAY, upTo: 9, checkpoints: fakeCheckpoints(10, 0) };

  expect(await pruneSessions(paths, { ...order, keepMs: 0 })).toBe(Infinity);
  expect(kept()).toEqual(range(1, 10));
  expect(await pruneSessions(paths, order)).toBe(START + 11 * DAY);
  expect([kept(), order.checkpoints.from, chamber.history().length]).toEqual([[8, 9, 10], 8, 10]);
  expect([9, 10].map((session) => chamber.exists(`.cryo/sessions/${session}/raw.out`))).toEqual([false, true]);
});

test("past the limit of size the oldest go first, and room made by hand counts", async () => {
  const { chamber, paths, kept } = aged(12, () => ({ items: [said("x".repeat(74))] }));
  const told = [];
  const crowdedOut = (keptFrom) => told.push(keptFrom);
  const order = { now: START, keepMs: 0, checkpoints: fakeCheckpoints(12, 50), maxBytes: 1500, crowdedOut };
  await pruneSessions(paths, { ...order, upTo: 9 });
  expect(kept()).toEqual(range(1, 12));

  chamber.write(".cryo/sessions/5/transcript.jsonl", "");
  await pruneSessions(paths, { ...order, now: START + DAY, upTo: 10 });
  expect(kept()).toEqual(range(1, 12));
  await pruneSessions(paths, { ...order, now: START + DAY, upTo: 12 });
  expect([kept(), order.checkpoints.from, told]).toEqual([range(4, 12), 4, [4]]);
});
