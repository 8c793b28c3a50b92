import { CryoError, messageOf } from "../core/errors.ts";
import { clip, oneLine } from "../core/text.ts";

const ERROR_LENGTH = 500;
/** Anything shorter would blot out ordinary words. */
const SECRET_LENGTH = 4;

export interface FailureDetails {
  /** How long the service wants to be left alone. */
  holdMs?: number | null;
  /** The service may have refused this one message, and be willing to take others. */
  mayBeTheMessage?: boolean;
}

/** A service's failure. Its message names the cause and the fix. */
export class ChannelFailure extends CryoError {
  readonly details: FailureDetails;

  constructor(message: string, details: FailureDetails = {}) {
    super("failed", message);
    this.details = details;
  }
}

export function detailsOf(error: unknown): FailureDetails {
  return error instanceof ChannelFailure ? error.details : {};
}

/** For a promise's `catch`: sends it another way if the service may have refused this one. */
export function ifRefused(otherwise: () => Promise<void>): (error: unknown) => Promise<void> {
  return (error) => (detailsOf(error).mayBeTheMessage ? otherwise() : Promise.reject(error));
}

/** An error as one line that is fit for status and the log. A service may quote the address or the key that it was sent. */
export function describeFailure(error: unknown, secrets: string[]): string {
  return clip(oneLine(maskSecrets(messageOf(error), secrets)), ERROR_LENGTH);
}

/** For a promise's `catch`: fails with the error as `describeFailure` gives it. */
export function hidingSecrets(secrets: () => string[]): (error: unknown) => never {
  return (error) => {
    throw new CryoError("failed", describeFailure(error, secrets()));
  };
}

export function maskSecrets(text: string, secrets: string[]): string {
  return secrets
    .filter(({ length }) => length >= SECRET_LENGTH)
    .sort((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, "[masked]"), text);
}

/** Any part of a webhook's address may be its password. */
export function secretsIn(address: string): string[] {
  const { host, pathname, username, password, searchParams } = new URL(address);
  const segments = pathname.split("/").filter((segment, index, all) => segment.length >= 8 || index === all.length - 1);
  return [address, host, pathname, username, password, ...segments, ...searchParams.values()];
}
