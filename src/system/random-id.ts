/** Letters and digits for a name that must not collide. It is no secret, and loading node:crypto would slow every command. */
export function randomId(length: number = 10): string {
  return Math.random().toString(36).slice(2).padEnd(length, "0").slice(0, length);
}
