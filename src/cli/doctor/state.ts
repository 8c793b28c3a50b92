import { chmodSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { Chamber } from "../../app/chamber.ts";
import { withOwnedChamber } from "../../app/ownership.ts";
import { folderDisk } from "../../app/store/folder.ts";
import { homeOf } from "../../chamber/home.ts";
import { ensureHidden } from "../../chamber/layout.ts";
import { archiveOf, type Paths } from "../../chamber/paths.ts";
import { KEPT_FILE } from "../../chamber/settings/kept.ts";
import { rebuildState } from "../../chamber/state/load.ts";
import { refuseNewerState, salvageState } from "../../chamber/state/salvage.ts";
import { encodeTodos, readTodos, salvageTodos } from "../../chamber/todos.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { formatTime } from "../../core/time/format.ts";
import { readOwnFile, statOf } from "../../system/files.ts";
import { stateHome } from "../../system/folders.ts";
import { pollWhile } from "../../system/poll.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { answeringPid, daemonOutputPath } from "../lifecycle/detach.ts";
import { endLeftovers } from "../lifecycle/halt.ts";
import { type Finding, fault, ok, type Repair, warning, withSetAside } from "./finding.ts";
import { keyFiles } from "./settings.ts";

const REWRITE_MS = 5000;

export function checkState(paths: Paths): Finding[] {
  const readTimer = (): unknown => {
    refuseNewerState(paths);
    return new Chamber(paths).state;
  };
  const findings = [
    ...checkFile(paths, paths.timer, readTimer, () => repairTimer(paths)),
    ...checkFile(
      paths,
      paths.todos,
      () => readTodos(paths),
      () => repairTodos(paths),
    ),
  ];
  return findings.length > 0 ? findings : [ok("No state file is damaged.")];
}

/** Only damage is repaired. A newer cryo's file is whole, and a link is another check's to name. */
function checkFile(paths: Paths, path: string, read: () => unknown, repair: Repair): Finding[] {
  try {
    if (statOf(path)?.isFile()) read();
    return [];
  } catch (error) {
    const setAsideAndRepair = (): Promise<string> => {
      ensureHidden(paths);
      return withSetAside(path, paths.hidden, repair);
    };
    const isDamaged = error instanceof CryoError && error.code === "damaged";
    return [fault(messageOf(error), isDamaged ? setAsideAndRepair : undefined)];
  }
}

async function repairTimer(paths: Paths): Promise<string> {
  if ((await answeringPid(paths)) !== null) return haveDaemonRewrite(paths);
  return withOwnedChamber(paths, async (host) => {
    const { zone } = host.chamber;
    await endLeftovers(paths, "spare-jobs");
    const text = readOwnFile(paths.timer) ?? "";
    const { state, saved } = salvageState(text, rebuildState(paths, Date.now(), zone), zone);
    // A save compares with the state before it, which can't be read.
    host.chamber.state = state;
    folderDisk(host).save(state);
    const wake = state.main.wakeAt === null ? "no wake" : `the wake at ${formatTime(state.main.wakeAt, zone)}`;
    const lost = ["main", "loops", "jobs", "proposals", "pending"].filter((name) => !saved.includes(name));
    const losses = lost.length > 0 ? ` These parts could not be read, and start afresh: ${lost.join(", ")}.` : "";
    return `Rebuilt timer.json, with session ${state.sessionNumber} and ${wake}.${losses}`;
  });
}

/** A daemon has the whole state in memory, and writes it again when it finds the file gone. */
async function haveDaemonRewrite(paths: Paths): Promise<string> {
  removeFile(paths.timer);
  await pollWhile(async () => {
    await answeringPid(paths);
    return !statOf(paths.timer);
  }, REWRITE_MS);
  return "The running daemon wrote timer.json again, and nothing was lost.";
}

/** Needs no lock, since every other writer refuses a damaged file. */
function repairTodos(paths: Paths): string {
  const todos = salvageTodos(readOwnFile(paths.todos) ?? "");
  replaceFile(paths.todos, encodeTodos(todos), 0o600);
  return `Rebuilt todo.json, with the ${plural(todos.length, "todo")} that could be read.`;
}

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
