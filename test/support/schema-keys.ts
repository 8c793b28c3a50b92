/** Every key that a valibot schema knows, with dots between the levels. */
export function keysOf({ entries, wrapped, item }) {
  if (wrapped ?? item) return keysOf(wrapped ?? item);
  return Object.entries(entries ?? {}).flatMap(([key, schema]) => [
    key,
    ...keysOf(schema).map((inner) => `${key}.${inner}`),
  ]);
}
