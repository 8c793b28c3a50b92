import { isUtf8 } from "node:buffer";
import { fstatSync, fsyncSync, ftruncateSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { CryoError } from "../core/errors.ts";
import { CONDENSE_BYTES } from "../core/memory.ts";
import { oneLine } from "../core/text.ts";
import { DOCUMENTS, type DocumentName } from "../protocol/documents.ts";
import { openForAppend, openRegular, readOwnFile, unless, withFile, writeAll } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";
import { decodeText } from "./decode.ts";
import { readDocument } from "./documents.ts";
import { withEditLock } from "./edit-lock.ts";
import { refuseLinkedFolder } from "./memory.ts";
import type { Paths } from "./paths.ts";
import { formatSize, MIB, readStart, readWithin } from "./size-limits.ts";

const MAX_FILE_BYTES = 8 * MIB;
const BULLET_AND_DATE = /^(?:[-*+•] )?(?:\d{4}-\d\d-\d\d: )?/;

/** Makes a dated line the memory's last, since the last word stands. Returns whether the text is new to it. */
export function remember(
  paths: Paths,
  file: string,
  text: string,
  day: string,
  byPerson: boolean = false,
): Promise<boolean> {
  const fact = oneLine(text);
  if (Buffer.byteLength(fact) > CONDENSE_BYTES) {
    throw new CryoError(
      "bad_request",
      `The text is larger than the limit of ${formatSize(CONDENSE_BYTES)}. Put it in a file, and remember the file's path.`,
    );
  }
  return withEditLock(paths, "memory", () => {
    const isNew = addLine(paths, file, fact, day);
    const order = { text: fact, day, givenAt: Date.now() };
    if (byPerson) editOrders(paths, (orders) => [...orders.filter(({ text }) => text !== fact), order]);
    return isNew;
  });
}

/** Puts back a person's lines that have gone and were given after `sinceAt`. Returns the others that have gone, and forgets them. */
export async function checkOrders(paths: Paths, file: string, sinceAt: number): Promise<string[]> {
  if (readOrders(paths).length === 0) return [];
  return withEditLock(paths, "memory", () => {
    refuseLinkedFolder(paths, file);
    const fd = unless(["ENOENT"], () => openRegular(join(paths.dir, file)));
    const memory = fd === null ? "" : oneLine(decodeText(withFile(fd, () => readWithin(fd, MAX_FILE_BYTES))));
    const gone = readOrders(paths).filter(({ text }) => !memory.includes(text));
    for (const { text, day, givenAt } of gone) if (givenAt >= sinceAt) addLine(paths, file, text, day);
    const lost = gone.filter(({ givenAt }) => givenAt < sinceAt).map(({ text }) => text);
    editOrders(paths, (orders) => orders.filter(({ text }) => !lost.includes(text)));
    return lost;
  });
}

/** Only under the memory's lock: a person has saved the whole file, so what they added is theirs, and what they cut is taken back. */
export function notePersonsEdit(paths: Paths, before: string, after: string, day: string): void {
  const factsIn = (text: string): string[] =>
    text.split("\n").map((line) => oneLine(line).replace(BULLET_AND_DATE, ""));
  const [old, whole] = [new Set(factsIn(before)), oneLine(after)];
  const added = [...new Set(factsIn(after))].filter((text) => /^[^#].*\p{L}/u.test(text) && !old.has(text));
  editOrders(paths, (orders) => [
    ...orders.filter(({ text }) => whole.includes(text) && !added.includes(text)),
    ...added.map((text) => ({ text, day, givenAt: Date.now() })),
  ]);
}

/** As `notePersonsEdit`, for the plan. */
export function notePlanEdit(paths: Paths, before: string, after: string, day: string): void {
  const [old, kept] = [stepsIn(before), stepsIn(after)];
  const added = after.split(/\r\n?|\n/).filter((line) => stepOf(line) && !old.has(stepOf(line)));
  const orders = added.map((text): Order => ({ text, day, givenAt: Date.now(), of: "plan" }));
  editOrders(paths, (earlier) => [...earlier.filter(({ text }) => kept.has(stepOf(text))), ...orders], "plan");
}

/** The lines that a person saved in the plan after `sinceAt`, and that have gone. Older ones were the agent's to change, and are forgotten. */
export async function checkPlan(paths: Paths, sinceAt: number): Promise<string[]> {
  if (readOrders(paths, "plan").length === 0) return [];
  return withEditLock(paths, "memory", () => {
    editOrders(paths, (orders) => orders.filter(({ givenAt }) => givenAt >= sinceAt), "plan");
    const steps = stepsIn(readDocument(paths, "plan.md").text);
    return readOrders(paths, "plan").flatMap(({ text }) => (steps.has(stepOf(text)) ? [] : text));
  });
}

function stepsIn(plan: string): Set<string> {
  return new Set(plan.split(/\r\n?|\n/).map(stepOf));
}

/** A line of the plan stays the same when it is ticked, renumbered or indented. */
function stepOf(line: string): string {
  return oneLine(line).replace(/^(?:[-*+] |\d+[.)] )?(?:\[[ xX]\] )?/, "");
}

function addLine(paths: Paths, file: string, fact: string, day: string): boolean {
  const path = join(paths.dir, file);
  refuseLinkedFolder(paths, file);
  mkdirSync(dirname(path), { recursive: true });
  return withFile(openForAppend(path), (fd) => {
    const { size, mode } = fstatSync(fd);
    if (size > MAX_FILE_BYTES)
      throw new CryoError(
        "failed",
        `${path} is larger than the limit of ${formatSize(MAX_FILE_BYTES)}. Condense it first.`,
      );
    const bytes = readStart(fd, size);
    const lines = decodeText(bytes).split("\n");
    if (says(oneLine(lines.findLast((line) => line.trim()) ?? ""), fact)) return false;
    const others = lines.filter((line) => !says(oneLine(line), fact));
    const old = others.join("\n");
    const added = `${old === "" || old.endsWith("\n") ? "" : "\n"}- ${day}: ${fact}\n`;
    const isNew = others.length === lines.length;
    // UTF-8 at the end of a file in another encoding would garble one or the other.
    if (isNew && isUtf8(bytes)) appendWhole(fd, size, bytes.includes("\r\n") ? added.replaceAll("\n", "\r\n") : added);
    else replaceFile(path, (old + added).replaceAll("\n", bytes.includes("\r\n") ? "\r\n" : "\n"), mode & 0o777);
    return isNew;
  });
}

function says(line: string, fact: string): boolean {
  return line === fact || line.replace(BULLET_AND_DATE, "") === fact;
}

/** Half an order, as a full disk would leave it, may say the opposite of the whole. */
function appendWhole(fd: number, size: number, text: string): void {
  try {
    writeAll(fd, text);
  } catch (error) {
    ftruncateSync(fd, size);
    throw error;
  }
  fsyncSync(fd);
}

const OrdersSchema = v.array(
  v.object({ text: v.string(), day: v.string(), givenAt: v.number(), of: v.optional(v.picklist(DOCUMENTS)) }),
);

/** A line that a person gave. It is the memory's, unless `of` says otherwise. */
export type Order = v.InferOutput<typeof OrdersSchema>[number];

/** Only under the memory's lock. A list that can't be read starts anew, and the memory itself is not touched by that. */
function editOrders(paths: Paths, edit: (orders: Order[]) => Order[], document: DocumentName = "memory"): void {
  const orders = readOrders(paths, document);
  const edited = edit(orders);
  if (JSON.stringify(edited) === JSON.stringify(orders)) return;
  const all = DOCUMENTS.flatMap((one) => (one === document ? edited : readOrders(paths, one)));
  replaceFile(ordersPath(paths), `${JSON.stringify(all)}\n`, 0o600);
}

function readOrders(paths: Paths, document: DocumentName = "memory"): Order[] {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), OrdersSchema), readOwnFile(ordersPath(paths)));
  return result.success ? result.output.filter(({ of = "memory" }) => of === document) : [];
}

function ordersPath({ hidden }: Paths): string {
  return join(hidden, "orders.json");
}
