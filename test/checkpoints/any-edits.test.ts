import * as fs from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { sessionChanges } from "../../src/checkpoints/changes.ts";
import { previewUndo, undo } from "../../src/checkpoints/undo.ts";
import { contents, makeFolder, session } from "./support.ts";

const utf8 = (text) => Buffer.from(text).toString("latin1");
const NAMES = [
  ...[
    "a",
    "a/b",
    "a/b/c.txt",
    "d/e.txt",
    "f.txt",
    "-rf",
    "new\nline",
    'q"uo\\te ',
    ":(glob)*",
    "git~1",
    utf8("é/日本"),
  ],
  // macOS refuses a name that is not UTF-8.
  ...(process.platform === "linux" ? ["\xff\xfe.txt"] : []),
];
const ATTRIBUTES = [
  "* text=auto eol=crlf\n",
  "*.txt text eol=lf ident\n",
  "* working-tree-encoding=UTF-16 filter=lfs merge=ours\n",
];
/** Only ever edited a line at a time, so that it is known what a merge must give. */
const LINES = "lines.txt";
const LINE_COUNT = 4;

const name = fc.constantFrom(...NAMES);
const bytes = fc.oneof(
  fc.constantFrom("", "one\r\ntwo\r\n", "mixed\nends\r\nno end", "$Id$\n"),
  fc.uint8Array({ maxLength: 40 }).map((array) => `\0${Buffer.from(array).toString("latin1")}`),
);
const edit = fc.oneof(
  { weight: 3, arbitrary: fc.tuple(fc.constant("write"), name, bytes) },
  fc.tuple(fc.constant("write"), fc.constantFrom(".gitattributes", "d/.gitattributes"), fc.constantFrom(...ATTRIBUTES)),
  { weight: 2, arbitrary: fc.tuple(fc.constant("chmod"), name, fc.constantFrom(0o600, 0o644, 0o664, 0o755, 0o700)) },
  fc.tuple(fc.constant("link"), name, fc.constantFrom("OUTSIDE", "f.txt", "nowhere")),
  fc.tuple(fc.constant("remove"), name),
  fc.tuple(fc.constant("rename"), name, name),
  { weight: 2, arbitrary: fc.tuple(fc.constant("line"), fc.nat(LINE_COUNT - 1), fc.constantFrom("x", "y")) },
);

function perform(dir, outside, [kind, target, value]) {
  const at = (path) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(path, "latin1")]);
  const present = contents(dir);
  const clear = (path) => {
    for (const other of Object.keys(present)) if (path.startsWith(`${other}/`)) fs.unlinkSync(at(other));
    fs.rmSync(at(path), { recursive: true, force: true });
    fs.mkdirSync(at(path.split("/").slice(0, -1).join("/")), { recursive: true });
  };
  const isFile = /^\d/.test(present[target] ?? "");
  if (kind === "line") {
    const text = fs.readFileSync(at(LINES), "utf8");
    fs.writeFileSync(at(LINES), text.replace(new RegExp(`^${target}=\\w*`, "m"), `${target}=${value}`));
  } else if (kind === "write") {
    if (!isFile) clear(target);
    fs.writeFileSync(at(target), value, "latin1");
  } else if (kind === "link") {
    clear(target);
    fs.symlinkSync(value.replace("OUTSIDE", outside), at(target));
  } else if (kind === "chmod" && isFile) fs.chmodSync(at(target), value);
  else if (kind === "remove" && present[target]) fs.unlinkSync(at(target));
  else if (
    kind === "rename" &&
    present[target] &&
    !`${value}/`.startsWith(`${target}/`) &&
    !target.startsWith(`${value}/`)
  ) {
    clear(value);
    fs.renameSync(at(target), at(value));
  }
}

/** What an undo must leave, worked out without git. A file with no sure answer is in `unsure`. */
function expected(before, after, now) {
  const pick = (old, then, current) => (current === then ? old : old === then || old === current ? current : null);
  const parts = (path, file) => (path === LINES ? file.split(/(?<=\n)/) : /^(\d+ )(.*)$/s.exec(file)?.slice(1));
  const files = {};
  const unsure = [];
  for (const path of Object.keys({ ...before, ...after, ...now })) {
    const versions = [before[path], after[path], now[path]];
    let file = pick(...versions);
    const [old, then, current] = versions.map((version) => version && parts(path, version));
    if (file === null && old && then && current) {
      const merged = old.map((part, index) => pick(part, then[index], current[index]));
      file = merged.includes(null) ? null : merged.join("");
    }
    if (file === null) unsure.push(path);
    if ((file ?? (file === null ? now[path] : undefined)) !== undefined) files[path] = file ?? now[path];
  }
  const paths = Object.keys(files);
  const clashes = paths.filter((a) => paths.some((b) => a.startsWith(`${b}/`) || b.startsWith(`${a}/`)));
  return { files, unsure: [...unsure, ...clashes] };
}

test("an undo restores the bytes and keeps later edits, or changes nothing and names the conflicts", async () => {
  const { root } = makeFolder();
  const outside = `${root}/outside`;
  fs.mkdirSync(`${outside}/b`, { recursive: true });
  for (const file of ["e.txt", "b/c.txt"]) fs.writeFileSync(`${outside}/${file}`, "not the chamber's");
  const untouched = contents(outside);
  const seen = { undone: 0, refused: 0 };
  const edits = (minLength, maxLength) => fc.array(edit, { minLength, maxLength, size: "max" });
  const shown = (paths) => paths.map((path) => Buffer.from(path, "latin1").toString());

  const property = fc.asyncProperty(edits(6, 16), edits(2, 8), edits(0, 4), async (first, during, later) => {
    const dir = fs.mkdtempSync(`${root}/case-`);
    const paths = chamberPaths(dir);
    const lines = Array.from({ length: LINE_COUNT }, (_, line) => `gap ${line}\r\nmore ${line}\n${line}=\r\n`);
    fs.writeFileSync(`${dir}/${LINES}`, lines.join(""));
    const run = (steps) => {
      for (const step of steps) perform(dir, outside, step);
      return contents(dir);
    };
    const before = run(first);
    const result = await session(paths, 1, () => run(during));
    const after = contents(dir);
    const changed = Object.keys({ ...before, ...after })
      .filter((path) => before[path] !== after[path])
      .sort();
    expect(result.paths).toEqual(shown(changed));
    expect((await sessionChanges(paths, 1)).map(({ change }) => change)).toEqual(
      changed.map((path) => (before[path] ? (after[path] ? "changed" : "removed") : "added")),
    );
    if (changed.length === 0) return;

    const now = run(later);
    const { files, unsure } = expected(before, after, now);
    const request = { number: 1, redo: false };
    const { conflicts } = await previewUndo(paths, request);
    expect(contents(dir)).toEqual(now);
    expect(conflicts.length > 0).toBe(unsure.length > 0);
    if (conflicts.length > 0) {
      expect(shown(unsure)).toEqual(expect.arrayContaining(conflicts));
      await expect(undo(paths, request)).rejects.toThrow("later edits conflict");
      seen.refused += 1;
    } else {
      const { changes } = await undo(paths, request);
      expect(contents(dir)).toEqual(files);
      if (changes.length > 0) await undo(paths, { number: null, redo: true });
      seen.undone += 1;
    }
    expect(contents(dir)).toEqual(now);
    expect(contents(outside)).toEqual(untouched);
  });
  await fc.assert(property, { seed: 11, numRuns: Number(process.env.FC_RUNS ?? 30), endOnFailure: true });
  expect(seen.undone).toBeGreaterThan(10);
  expect(seen.refused).toBeGreaterThan(0);
}, 400_000);

/** `data/` is ignored, `lib/` is a repository of its own, and `big` is over the limit of size. */
const PLACES = ["a", "b", "c", "src/d", "src/e", "data/f", "data/g", "lib/h", "big"];
const place = fc.constantFrom(...PLACES);
const deed = (...who) =>
  fc.tuple(
    fc.constantFrom(...who),
    fc.constantFrom("write", "append", "append", "move", "move", "remove"),
    place,
    place,
  );

/** Each line that is written is unlike any other. Returns the tool call that shows the deed, if one does. */
function act(dir, [who, kind, path, target], line) {
  const [from, to] = [`${dir}/${path}`, `${dir}/${target}`];
  const isThere = fs.existsSync(from);
  for (const file of [from, to]) fs.mkdirSync(dirname(file), { recursive: true });
  let call = null;
  if (kind === "write" || kind === "append") {
    (kind === "write" ? fs.writeFileSync : fs.appendFileSync)(from, `${line}\n`);
    call =
      kind === "write"
        ? ["Write", { file_path: from, content: line }]
        : ["Edit", { file_path: from, new_string: line }];
  } else if (isThere && kind === "move") {
    fs.renameSync(from, to);
    call = ["Bash", { command: `mv ${path} ${target}` }];
  } else if (isThere) {
    fs.unlinkSync(from);
    call = ["Bash", { command: `rm ${path}` }];
  }
  return who === "agent" && call ? [call] : who === "script" ? [["Bash", { command: "make" }]] : [];
}

test("whatever a person and a session do, an undo loses no line of the person's, and none that was there before", async () => {
  const { root, sh } = makeFolder();
  const seen = { reversed: 0, held: 0, conflicts: 0 };
  const deeds = (who, minLength, maxLength) => fc.array(deed(...who), { minLength, maxLength, size: "max" });
  const during = deeds(["agent", "agent", "agent", "script", "person", "person"], 2, 7);
  const property = fc.asyncProperty(
    fc.subarray(PLACES),
    during,
    deeds(["person"], 0, 3),
    async (first, events, later) => {
      const dir = fs.mkdtempSync(`${root}/case-`);
      const paths = chamberPaths(dir);
      sh(`cd ${dir}; echo /data/ > .gitignore; git init -q --template= lib`);
      let count = 0;
      const run = (steps) => steps.flatMap((step) => act(dir, step, `${step[0]}${++count}`));
      run(first.map((path) => ["old", "write", path, path]));
      if (first.includes("big")) fs.truncateSync(`${dir}/big`, 10 * 1024 * 1024 + 1);
      const read = () =>
        PLACES.map((path) =>
          fs.existsSync(`${dir}/${path}`) ? fs.readFileSync(`${dir}/${path}`, "latin1").replace(/\0+/, "") : null,
        );
      const precious = () =>
        read()
          .join("")
          .match(/(old|person)\d+\n/g) ?? [];
      if ((await session(paths, 1, () => run(events))).filesChanged === 0) return;
      run(later);
      const [now, lines] = [read(), precious()];

      const { changes, held, conflicts } = await undo(paths, { number: 1, redo: false, skipConflicts: true });
      expect(precious()).toEqual(expect.arrayContaining(lines));
      seen.held += Math.sign(held.length);
      seen.conflicts += Math.sign(conflicts.length);
      if (changes.length === 0) return;
      seen.reversed += 1;
      await undo(paths, { number: 1, redo: true });
      expect(read()).toEqual(now);
    },
  );
  await fc.assert(property, {
    seed: 12,
    numRuns: Number(process.env.FC_RUNS ?? 40),
    endOnFailure: !process.env.FC_RUNS,
  });
  expect(seen.reversed).toBeGreaterThan(5);
  expect(Math.min(seen.held, seen.conflicts)).toBeGreaterThan(0);
}, 900_000);
