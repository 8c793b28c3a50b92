import { describe, expect, test } from "vitest";
import { formatTime } from "../../src/core/time/format.ts";
import { Core, DAY, FAILED, HOUR, idles, MINUTE, PASSED, SECOND, staysRunning, succeeds } from "../support/core.ts";

const ZONE = "America/New_York";
const looping = (keys, options = {}) =>
  new Core({ hasPlan: false, loops: { job: `run = "x"\n${keys}` }, agent: succeeds, ...options });
const wallTimes = (core) => core.starts.map(({ startedAt }) => formatTime(startedAt, ZONE).slice(5));

describe("every", () => {
  test("runs at the start, and 20 s after a restart that came 40 s into 60", () => {
    const core = looping("every = 60");
    core.advance(40 * SECOND);
    core.boot();
    core.advance(90 * SECOND);
    expect(core.seconds("job")).toEqual([0, 60, 120]);
  });

  test.each([
    ["down", (core) => core.stop() ?? core.advance(330 * SECOND) ?? core.boot()],
    ["asleep", (core) => core.jump(330 * SECOND)],
    ["paused", (core) => core.control("job", "pause") && (core.advance(330 * SECOND) ?? core.control("job", "resume"))],
  ])("makes one run of those missed while %s, and keeps its grid", (_, miss) => {
    const core = looping("every = 60");
    miss(core);
    core.advance(30 * SECOND);
    expect(core.seconds("job")).toEqual([0, 330, 360]);
  });

  test("goes on within its interval when the clock is set back", () => {
    const core = looping("every = 60");
    core.jump(-3 * HOUR - 20 * SECOND);
    core.advance(90 * SECOND);
    expect(core.seconds("job")).toEqual([0, -10_800, -10_740]);
  });

  test("keeps its grid through a reload, unless the interval changed", () => {
    const core = looping("every = 60");
    core.advance(10 * SECOND);
    core.reload({ loops: { job: 'run = "y"\nevery = 60' } });
    core.advance(60 * SECOND);
    core.reload({ loops: { job: 'run = "y"\nevery = 100' } });
    core.advance(100 * SECOND);
    expect(core.seconds("job")).toEqual([0, 60, 70, 170]);
  });
});

describe("cron", () => {
  test.each([
    ["30 1 * * *", "2027-11-06T12:00-04:00", ["11-07T01:30:00-04:00", "11-08T01:30:00-05:00"]],
    ["30 2 * * *", "2027-03-13T12:00-05:00", ["03-14T03:30:00-04:00", "03-15T02:30:00-04:00"]],
    ["0 9 * * *", "2027-03-13T08:00-05:00", ["03-13T09:00:00-05:00", "03-14T09:00:00-04:00"]],
  ])("%s in New York, from %s, with a restart every 20 minutes", (line, at, expected) => {
    const core = looping(`cron = "${line}"\ntimezone = "${ZONE}"`, { at });
    for (let third = 0; third < 40 * 3; third += 1) {
      core.advance(20 * MINUTE);
      core.boot();
    }
    expect(wallTimes(core)).toEqual(expected);
  });

  test("follows the chamber's zone, also when that changes", () => {
    const core = looping('cron = "0 9 * * *"', { settings: 'timezone = "Asia/Tokyo"' });
    core.reload({ settings: `timezone = "${ZONE}"` });
    core.advance(20 * HOUR);
    expect(wallTimes(core)).toEqual(["03-01T09:00:00-05:00"]);
  });

  test.each([
    ["by hours repeats no slot", 3 * HOUR, "03-02T09:00:00-05:00"],
    ["by weeks doesn't end its runs", 21 * DAY, "02-09T09:00:00-05:00"],
  ])("a clock that is set back %s", (_, ms, next) => {
    const core = looping(`cron = "0 9 * * *"\ntimezone = "${ZONE}"`);
    core.advance(3 * HOUR);
    core.jump(-ms);
    core.advance(30 * HOUR);
    expect(wallTimes(core)).toEqual(["03-01T09:00:00-05:00", next]);
  });
});

describe("watch", () => {
  const change = (core, ...paths) => core.send({ type: "files.changed", loop: "job", paths });

  test("runs once for a loop that edits what it watches, and lists those changes next time", () => {
    const core = looping('watch = "docs/**"', { agent: (core) => change(core, "docs/own.md") ?? undefined });
    change(core, "docs/a.md");
    succeeds(core);
    core.advance(HOUR);
    change(core, "docs/b.md");
    expect(core.starts.map(({ run }) => run.changes)).toEqual([["docs/a.md"], ["docs/own.md", "docs/b.md"]]);
  });

  test.each([
    ["docs/mine.md", [["docs/a.md"], ["docs/mine.md"]]],
    ["not-watched.md", [["docs/a.md"]]],
  ])("after someone else's edit of %s in each session, its runs are for %j", (path, runs) => {
    const checkpoint = { filesChanged: 1, paths: [path], byOthers: [path], movedHead: false, settingsDiff: null };
    const agent = (core) => {
      change(core, "docs/mine.md");
      core.exit({ exitCode: 0, checkpoint });
    };
    const core = looping('watch = "docs/**"', { agent });
    change(core, "docs/a.md");
    core.advance(HOUR);
    expect(core.starts.map(({ run }) => run.changes)).toEqual(runs);
  });

  test("makes one run of changes that wait, even if the clock is set back meanwhile", () => {
    const core = looping('watch = "docs/**"');
    core.send({ type: "pause" });
    for (const path of ["a", "b", "a"]) change(core, path);
    core.jump(-DAY);
    core.send({ type: "resume" });
    expect(core.starts.map(({ run }) => run.changes)).toEqual([["a", "b"]]);
  });
});

describe("git", () => {
  const GIT = 'git = { ref = "origin/main", paths = ["src/"], every = "1m" }';

  test("runs only when its paths changed since the commit that it last saw", () => {
    const fetches = [
      ["c1", ["src/old"]],
      ["c2", []],
      ["c3", ["src/a"]],
      ["c3", []],
    ];
    const check = () => {
      const [commit, paths] = fetches.shift();
      return { ...PASSED, git: { commit, paths } };
    };
    const core = looping(GIT, { check });
    core.advance(3 * MINUTE);
    expect([core.seconds("job"), core.starts[0].run.changes, core.loop("job").commit]).toEqual([
      [120],
      ["src/a"],
      "c3",
    ]);
  });

  test("keeps the pace of its fetches while it counts pull requests in between", () => {
    const fetchedAt = [];
    const check = ({ kind }, core) => {
      if (kind !== "fetch") return { ...PASSED, openPrs: 1 };
      fetchedAt.push((core.now - core.origin) / MINUTE);
      return { ...PASSED, git: { commit: `c${fetchedAt.length}`, paths: ["src/a"] } };
    };
    looping('git = { ref = "origin/main", every = "5m" }\nmax_open_prs = 1', { check }).advance(16 * MINUTE);
    expect(fetchedAt).toEqual([0, 5, 10, 15]);
  });

  test("raises one alert when fetches keep failing", () => {
    const core = looping(GIT, { check: () => FAILED });
    core.advance(HOUR);
    expect(core.alerts).toMatchObject([{ at: core.origin + 4 * MINUTE }]);
  });
});

describe("taking turns", () => {
  const CONTINUOUS = 'prompt = "x"\ncontinuous = true';
  const turns = (core, count, meanwhile = () => undefined) => {
    for (let turn = 1; turn < count; turn += 1) {
      core.advance(MINUTE);
      meanwhile();
      idles(core);
    }
    return core.starts.map(({ loop }) => loop).join(" ");
  };

  test("continuous loops alternate", () => {
    const core = new Core({ hasPlan: false, loops: { a: CONTINUOUS, b: CONTINUOUS }, agent: staysRunning });
    expect(turns(core, 5)).toBe("a b a b a");
  });

  test("mail goes first, and after each mail session the longest overdue loop", () => {
    const core = new Core({ hasPlan: false, loops: { a: CONTINUOUS, b: CONTINUOUS }, agent: staysRunning });
    expect(turns(core, 7, () => core.mail())).toBe("a main b main a main b");
  });

  test("a setup that fails has used its loop's turn, so mail is next", () => {
    const loop = `${CONTINUOUS}\nsetup = "x"\nretry_delay = 0`;
    const core = new Core({ hasPlan: false, check: staysRunning });
    core.mail();
    core.reload({ loops: { a: loop, b: loop } });
    core.mail();
    core.send({ type: "check.ended", mark: core.state.checks[0].mark, result: FAILED });
    expect(core.archive).toHaveLength(2);
  });

  test("a continuous loop goes on when the clock is set back after a long run", () => {
    const core = looping("continuous = true", { agent: staysRunning });
    core.advance(5 * HOUR);
    core.send({ type: "pause" });
    succeeds(core);
    core.jump(-4 * HOUR);
    core.send({ type: "resume" });
    core.advance(MINUTE);
    expect(core.starts).toHaveLength(2);
  });

  test("under `cryo tick` a continuous loop gets one run", () => {
    const core = new Core({ hasPlan: false, loops: { a: CONTINUOUS }, oneRound: true, agent: staysRunning });
    expect(turns(core, 2)).toBe("a");
  });
});
