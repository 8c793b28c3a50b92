/** An http or https address, or null. */
export function webAddress(input: unknown): string | null {
  return typeof input === "string" && /^https?:\/\/\S+$/i.test(input) && URL.canParse(input) ? input : null;
}

/** The machine itself, by a host's name with no port. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);
}

/** Whether an entry of `hosts` covers a host as it is asked for, which has a port unless that is the web's. */
export function namesHost(entry: string, host: string): boolean {
  return [host, host.replace(/:\d+$/, "")].some((form) =>
    entry.startsWith("*.") ? form.endsWith(entry.slice(1)) : form === entry,
  );
}
