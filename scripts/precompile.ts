import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import type { Plugin } from "rolldown";
import { COMPILED_SUFFIX, compile } from "../src/system/compiled-code.ts";

/** Leaves V8's bytecode beside each chunk. Code that is loaded this way can't import an ES module. */
export function precompile(): Plugin {
  return {
    name: "precompile",
    writeBundle(_options, bundle): void {
      for (const chunk of Object.values(bundle)) {
        if (chunk.type !== "chunk" || chunk.isEntry) continue;
        const path = resolve("dist", chunk.fileName);
        // V8 would otherwise compile only the top level. The flag goes back before saving, since the bytecode records it.
        setFlagsFromString("--no-lazy");
        const script = compile(path);
        setFlagsFromString("--lazy");
        writeFileSync(`${path}${COMPILED_SUFFIX}`, script.createCachedData());
      }
    },
  };
}
