import { chmodSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { homeOf } from "../../chamber/home.ts";
import { archiveOf, type Paths } from "../../chamber/paths.ts";
import { KEPT_FILE } from "../../chamber/settings/kept.ts";
import { statOf } from "../../system/files.ts";
import { stateHome } from "../../system/folders.ts";
import { removeFile } from "../../system/safe-write.ts";
import { daemonOutputPath } from "../lifecycle/detach.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";
import { keyFiles } from "./keys.ts";

const LOW_SPACE_BYTES = 10_000_000;

export function checkFiles(paths: Paths): Finding[] {
  const links = findLinks(paths);
  // Below a linked folder, a change of mode would land on someone else's file.
  const findings = [...links, ...(links.length > 0 ? [] : findOpenModes(paths)), ...checkSpace(paths)];
  return findings.length > 0 ? findings : [ok("No links, private files are private, and the disk has room.")];
}

function findLinks(paths: Paths): Finding[] {
  const { hidden, requests, messages, inbox, outbox, proposals, timer, todos, log, agentLog, history } = paths;
  const folders = [hidden, requests, messages, inbox, archiveOf(inbox), outbox, archiveOf(outbox), proposals];
  const wrongFolders = folders.filter((path) => statOf(path)?.isDirectory() === false);
  const wrongFiles = [timer, todos, log, agentLog, history, daemonOutputPath(paths)].filter(
    (path) => statOf(path)?.isFile() === false && !wrongFolders.some((folder) => path.startsWith(`${folder}/`)),
  );
  return [
    // Mail may lie behind it, so a person decides.
    ...wrongFolders.map((path) =>
      fault(`${path} is a link or a file, and cryo follows no links. Remove it, or put the folder itself there.`),
    ),
    ...wrongFiles.map((path) =>
      statOf(path)?.isDirectory()
        ? fault(`${path} is a folder, where cryo needs a file. Move it away.`)
        : fault(`${path} is a link or not a regular file, and cryo follows no links.`, () => {
            removeFile(path);
            return `Removed the link ${path}, and left what it led to.`;
          }),
    ),
  ];
}

function findOpenModes(paths: Paths): Finding[] {
  const kept = join(homeOf(paths), KEPT_FILE);
  return [paths.hidden, stateHome(), kept, paths.agentLog, ...keyFiles(paths)].flatMap((path) => {
    const stats = statOf(path);
    if (!stats || stats.isSymbolicLink() || (stats.mode & 0o077) === 0) return [];
    const mode = stats.isDirectory() ? 0o700 : 0o600;
    return warning(`${path} is open to other users (mode ${(stats.mode & 0o777).toString(8)}).`, () => {
      chmodSync(path, mode);
      return `Set the mode of ${path} to ${mode.toString(8)}.`;
    });
  });
}

function checkSpace({ dir }: Paths): Finding[] {
  const { bavail, bsize, blocks } = statfsSync(dir);
  // Some network file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= LOW_SPACE_BYTES) return [];
  const report = bavail === 0 ? fault : warning;
  return [report(`The disk has ${Math.floor((bavail * bsize) / 1000)} kB left. Nothing starts while it is full.`)];
}
