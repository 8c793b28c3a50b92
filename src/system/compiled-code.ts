import { existsSync, readFileSync } from "node:fs";
import Module from "node:module";
import { dirname } from "node:path";
import { Script } from "node:vm";

export const COMPILED_SUFFIX = ".v8";

/** The part of Node's CommonJS loader that transpilers hook into. */
interface Loader {
  _extensions: Record<string, (module: NodeJS.Module, path: string) => void>;
}

/**
 * Loads a bundled file from the bytecode that the build left beside it, which halves the time of `cryo status`.
 * Another version of Node rejects the bytecode, and compiles the file as usual.
 */
export function useCompiledCode(): void {
  const extensions = (Module as unknown as Loader)._extensions;
  const loadAsUsual = extensions[".js"];
  extensions[".cjs"] = (module, path) => {
    if (!existsSync(`${path}${COMPILED_SUFFIX}`)) return loadAsUsual?.(module, path);
    const run = compile(path, readFileSync(`${path}${COMPILED_SUFFIX}`)).runInThisContext();
    run(module.exports, module.require.bind(module), module, path, dirname(path));
  };
}

export function compile(path: string, cachedData?: Buffer): Script {
  return new Script(Module.wrap(readFileSync(path, "utf8")), { filename: path, cachedData });
}
