import { setFlagsFromString } from "node:v8";

const DAEMON_MODULES =
  "child_process cluster crypto fs/promises module perf_hooks stream/promises timers/promises tty worker_threads";

/** For a process that mostly sleeps: V8's compilers and a growing young heap would cost it megabytes and buy it nothing. */
export function preferSmallFootprint(): void {
  // First, because any change of a flag makes V8 refuse the bytecode that Node has for its own modules.
  for (const name of DAEMON_MODULES.split(" ")) process.getBuiltinModule(name);
  for (const flag of ["--no-opt", "--no-sparkplug", "--semi-space-growth-factor=1"]) setFlagsFromString(flag);
}

/** Gives unused heap back to the system, which V8 only does by itself now and then. An in-process session opens no port. */
export async function releaseMemory(): Promise<void> {
  const session = new (await import("node:inspector/promises")).Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // Not from inside the reply, which the inspector is still delivering.
  await new Promise(setImmediate);
  session.disconnect();
}
