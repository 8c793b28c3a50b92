import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "rolldown";

const LICENCES = "dist/licenses";

/** Makes the programs executable, and ships the licence of every package that was bundled into them. */
export function finishDist(): Plugin {
  return {
    name: "finish-dist",
    writeBundle(_options, bundle): void {
      const chunks = Object.values(bundle).filter((file) => file.type === "chunk");
      for (const { fileName, code } of chunks) if (code.startsWith("#!")) chmodSync(join("dist", fileName), 0o755);
      const folders = chunks
        .flatMap(({ moduleIds }) => moduleIds)
        .flatMap((id) => /^\/.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []);
      mkdirSync(LICENCES, { recursive: true });
      for (const folder of new Set(folders)) if (existsSync(join(folder, "package.json"))) copyLicence(folder);
    },
  };
}

function copyLicence(folder: string): void {
  const { name, version, license }: Record<string, string> = JSON.parse(
    readFileSync(join(folder, "package.json"), "utf8"),
  );
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  const text = file ? readFileSync(join(folder, file), "utf8") : "The package ships no licence text.\n";
  writeFileSync(join(LICENCES, `${name?.replace("/", "+")}.txt`), `${name} ${version} (${license})\n\n${text}`);
}
