import { join } from "node:path";
import * as v from "valibot";
import { DOCUMENTS, type DocumentName } from "../protocol/documents.ts";
import { readOwnFile } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";
import type { Paths } from "./paths.ts";

const OrdersSchema = v.array(
  v.object({ text: v.string(), day: v.string(), givenAt: v.number(), of: v.optional(v.picklist(DOCUMENTS)) }),
);

/** A line that a person gave. It is the memory's, unless `of` says otherwise. */
export type Order = v.InferOutput<typeof OrdersSchema>[number];

/** Only under the memory's lock. A list that can't be read starts anew, and the memory itself is not touched by that. */
export function editOrders(paths: Paths, edit: (orders: Order[]) => Order[], document: DocumentName = "memory"): void {
  const orders = readOrders(paths, document);
  const edited = edit(orders);
  if (JSON.stringify(edited) === JSON.stringify(orders)) return;
  const all = DOCUMENTS.flatMap((one) => (one === document ? edited : readOrders(paths, one)));
  replaceFile(ordersPath(paths), `${JSON.stringify(all)}\n`, 0o600);
}

export function readOrders(paths: Paths, document: DocumentName = "memory"): Order[] {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), OrdersSchema), readOwnFile(ordersPath(paths)));
  return result.success ? result.output.filter(({ of = "memory" }) => of === document) : [];
}

function ordersPath({ hidden }: Paths): string {
  return join(hidden, "orders.json");
}
