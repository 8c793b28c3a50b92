import type { Message } from "./vocabulary.ts";
/** Any mail but what comes from cryo, a job or a hook, or says that it is automated. */
export function isFromPerson({ from, fields }: Pick<Message, "from" | "fields">): boolean {
  return from !== "cryo" && !isFromHook(from) && !/^(true|yes)$/i.test(fields.automated ?? "");
}

export function isFromHook(from: string): boolean {
  return from.startsWith("hook:");
}
