import { PATIENCE_MS, pollWhile } from "../../system/poll.ts";
import type { Invocation } from "../invocation.ts";
import { print } from "../output.ts";

export async function pause({ call }: Invocation): Promise<void> {
  print((await call("pause")).message);
}

export async function resume({ call }: Invocation): Promise<void> {
  print((await call("resume")).message);
}

/** Returns once the session is over, so that a script can rely on it. */
export async function abort({ call }: Invocation): Promise<void> {
  const running = async (): Promise<number | undefined> => (await call("status")).data.current?.session;
  const session = await running();
  print((await call("abort")).message);
  await pollWhile(async () => (await running()) === session, PATIENCE_MS);
}
