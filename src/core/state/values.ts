import * as v from "valibot";
import type { HistoryRecord } from "../vocabulary.ts";

// Each field of the state is said once, in a schema. Its type, its first value and its check on reading all follow from that.

export type Of<Schema extends v.GenericSchema> = v.InferOutput<Schema>;

export const text = v.string();
export const number = v.pipe(v.number(), v.finite());
export const count = v.pipe(v.number(), v.integer(), v.minValue(0));
/** The agent may be able to edit `timer.json`, so nothing in it that becomes part of a path may leave its folder. */
export const fileName = v.pipe(text, v.regex(/^(?!\.\.?$)[^/\0]+$/));

export const no = v.optional(v.boolean(), false);
export const zero = v.optional(count, 0);
export const blank = v.optional(text, "");

/** Null at first. */
export function maybe<Schema extends v.GenericSchema>(schema: Schema): v.NullishSchema<Schema, null> {
  return v.nullish(schema, null);
}

/** Empty at first. */
export function list<Item extends v.GenericSchema>(
  item: Item,
): v.OptionalSchema<v.ArraySchema<Item, undefined>, () => []> {
  return v.optional(v.array(item), () => []);
}

/** Gives every field that `fields` leaves out its first value. */
export function make<Schema extends v.GenericSchema>(schema: Schema, fields: v.InferInput<Schema>): Of<Schema> {
  return v.parse(schema, fields);
}

/** The fields of a `StoredCost`. */
export const cost = { costUsd: maybe(number), costEstimated: no, costMissing: zero };

export const UsageSchema = v.object({
  tokens: v.object({ input: maybe(number), output: maybe(number), cached: maybe(number) }),
  costUsd: maybe(number),
});

export const RecordSchema = v.custom<HistoryRecord>((value) => v.is(v.object({ session: count }), value));
