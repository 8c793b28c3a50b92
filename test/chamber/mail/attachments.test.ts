import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { storeAttachment } from "../../../src/chamber/mail/attach.ts";
import { attachmentFile, attachmentsOf } from "../../../src/chamber/mail/attachments.ts";
import { formatMessage, parseMessage } from "../../../src/chamber/mail/format.ts";
import { chamberPaths } from "../../../src/chamber/paths.ts";
import { attachmentName } from "../../../src/core/attachments.ts";

function newPaths() {
  const dir = mkdtempSync(join(tmpdir(), "cryo-attach-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return chamberPaths(dir);
}

const named = (line) => attachmentsOf(parseMessage(`---\nfrom: ann\n${line}\n---\nHi`));

test.each([
  "attachments:\n  - messages/attachments/a b.png\n  - messages/attachments/c.pdf",
  "Attachments:\n- a b.png\n\n- ./messages/attachments/c.pdf\n- c.pdf",
  'attachments: [attachments/a b.png, "../attachments/c.pdf"]',
  "attachments: a b.png, 'c.pdf',",
  "attachment: messages\\attachments\\a b.png; c.pdf",
])("%j names two files", (line) => {
  expect(named(line)).toEqual(["messages/attachments/a b.png", "messages/attachments/c.pdf"]);
});

test.each(["/etc/passwd", "../../.cryo/env", "messages/attachments/../../.cryo/env", ".cryo/env", "~/key", "a/", ""])(
  "%j names no attachment",
  (path) => expect(named(`attachments: ${path}`)).toEqual([]),
);

test("lists are written as YAML, uncut", () => {
  const choices = ["yes", "- no: #1", '"quoted"', "---", "x".repeat(700)];
  const text = formatMessage({ from: "a", subject: "b", body: "c", fields: { choices: JSON.stringify(choices) } }, "t");
  expect(text).toContain('choices:\n  - "yes"\n');
  expect(parse(text.slice(4, text.lastIndexOf("\n---\n"))).choices).toEqual(choices);
  expect(JSON.parse(parseMessage(text).fields.choices)).toEqual(choices);
});

test.each([
  ["../../report.pdf", "report.pdf"],
  ["C:\\Users\\ann\\März 1.png", "März_1.png"],
  ['<b>"$(x)"\n.svg', "_b_x_.svg"],
  ["", "file"],
  [`${"語".repeat(300)}.txt`, `${"語".repeat(40)}.txt`],
])("%j is kept under a safe name of its own", async (name, shown) => {
  const paths = newPaths();
  const stored = await Promise.all(["1", "2"].map((text) => storeAttachment(paths, name, [Buffer.from(text)])));
  expect(stored.map(attachmentName)).toEqual([shown, shown]);
  expect(stored.map((path) => readFileSync(attachmentFile(paths, path), "utf8"))).toEqual(["1", "2"]);
});

test("a stream that is too long, or breaks, leaves nothing", async () => {
  const paths = newPaths();
  function* broken() {
    yield Buffer.from("half");
    throw new Error("cut off");
  }
  await expect(storeAttachment(paths, "a", Array(51).fill(Buffer.alloc(1 << 20)))).rejects.toThrow("limit of 50 MB");
  await expect(storeAttachment(paths, "a", broken())).rejects.toThrow("cut off");
  expect(readdirSync(paths.attachments)).toEqual([]);
});

test("a link among the attachments leads nowhere", () => {
  const paths = newPaths();
  mkdirSync(paths.attachments, { recursive: true });
  writeFileSync(join(paths.dir, "secret"), "key");
  symlinkSync("../../secret", join(paths.attachments, "file"));
  symlinkSync("../..", join(paths.attachments, "folder"));
  for (const name of ["file", "folder/secret", "../../secret", "missing"])
    expect(attachmentFile(paths, `messages/attachments/${name}`)).toBeNull();
});
