import { expect } from "vitest";
import { sandboxTest } from "../support/sandbox.ts";
import { emptyChamber, IS_INSIDE, initExample, makeRepository, shell } from "./setup.ts";

const NPM = `case $1 in
  outdated) echo "left-pad 1.0.0 2.0.0"; exit 1 ;;
  ci) ${IS_INSIDE}; touch "$STAGE/installed" ;;
  test) grep -q new code.txt || { echo "code.txt uses the old API"; exit 1; } ;;
esac`;

const GH = `case "$1 $2" in
  "pr create") printf '%s\\n' "$@" >"$STAGE/created"; echo "[{\\"headRefName\\": \\"$4\\"}]" >"$STAGE/open" ;;
  "pr list") cat "$STAGE/open" ;;
  *) exit 1 ;;
esac`;

const FALLBACK = `
echo "left-pad 2.0.0" >deps.txt
if grep -q "uses the old API" "$CRYO_PROMPT_FILE"; then echo new >code.txt; fi
cryo-agent hibernate --idle --summary 'Took left-pad to "2.0.0" for $0.'`;

sandboxTest(
  "nightly-deps falls back, repairs what it broke, opens one pull request and then waits for it",
  async () => {
    const chamber = emptyChamber("sandbox");
    for (const [name, body] of Object.entries({ npm: NPM, gh: GH, fallback: FALLBACK })) chamber.addProgram(name, body);
    chamber.write("../stage/open", "[]");
    await makeRepository(chamber, { "deps.txt": "left-pad 1.0.0\n", "code.txt": "old\n" });
    await initExample(chamber, "nightly-deps", 'echo "Error: 401 invalid API key"; exit 1');
    chamber.write("cryo.toml", chamber.read("cryo.toml").replace('"opencode"', '"fallback"'));
    // A zone in which it is about noon, so that the night's own run can't come between.
    const offset = new Date().getUTCHours() - 12;
    chamber.env.TZ = `Etc/GMT${offset < 0 ? "" : "+"}${offset}`;
    await chamber.start();
    expect((await chamber.status()).loops).toMatchObject([{ next_run: expect.stringContaining("T03:00:00") }]);

    await chamber.ok("loop", "run", "nightly-deps");
    await chamber.untilStatus("the run's end", ({ loops }) => loops[0].run_count === 1);
    expect(chamber.history().map(({ provider, cause }) => [provider, cause])).toEqual([
      ["first", "auth"],
      ["fallback", "validation"],
      ["fallback", null],
    ]);
    expect(chamber.exists("../stage/installed")).toBe(true);
    expect(chamber.read("../stage/created")).toContain('--body\nTook left-pad to "2.0.0" for $0.');
    const pushed = await shell(chamber, "git -C ../stage/origin.git diff --name-only main cryo/nightly-deps/1");
    expect(pushed).toBe("code.txt\ndeps.txt");
    expect(chamber.read("deps.txt")).toBe("left-pad 1.0.0\n");

    await chamber.ok("loop", "run", "nightly-deps");
    await chamber.untilStatus(
      "the wait",
      ({ loops }) => loops[0].status === "waiting" && /max_open_prs/.test(loops[0].reason),
    );
    expect(chamber.history()).toHaveLength(3);
  },
);
