import { join } from "node:path";
import * as v from "valibot";
import { readOwnFile } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";
import type { Paths } from "./paths.ts";

const OrdersSchema = v.array(v.object({ text: v.string(), day: v.string(), givenAt: v.number() }));

/** A line of the memory that a person gave. */
export type Order = v.InferOutput<typeof OrdersSchema>[number];

/** Only under the memory's lock. A list that can't be read starts anew, and the memory itself is not touched by that. */
export function editOrders(paths: Paths, edit: (orders: Order[]) => Order[]): void {
  const orders = readOrders(paths);
  const edited = edit(orders);
  if (JSON.stringify(edited) !== JSON.stringify(orders))
    replaceFile(ordersPath(paths), `${JSON.stringify(edited)}\n`, 0o600);
}

export function readOrders(paths: Paths): Order[] {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), OrdersSchema), readOwnFile(ordersPath(paths)));
  return result.success ? result.output : [];
}

function ordersPath({ hidden }: Paths): string {
  return join(hidden, "orders.json");
}
