import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Chamber } from "../../src/app/chamber.ts";
import { localHost } from "../../src/app/host.ts";
import { handleLine } from "../../src/app/requests/handle.ts";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { REQUESTS } from "../../src/protocol/requests.ts";
import { makeChamber } from "../support/chamber.ts";
import { Core, staysRunning } from "../support/core.ts";
import { anyText } from "../support/properties.ts";

const KEYS =
  "id session text body from subject wake idle complete until until_file every exit_code summary question action target " +
  "message input cost command job time at todo name limit before since loop force goal proposal sha256 feedback __proto__";
/** Those of the channels reach outside the chamber. */
const LOCAL_COMMANDS = Object.keys(REQUESTS).filter((cmd) => !/^(channel|notify|zulip|gh)\b/.test(cmd));
const value = fc.oneof(
  fc.constantFrom("+1h", "p1", "j1", "main", "## Step", "text", "", 0, 1, -1, 1.5, 1e300, true, null),
  anyText,
  fc.jsonValue({ maxDepth: 1 }),
);
const request = fc
  .tuple(
    fc.constantFrom(...LOCAL_COMMANDS, "toString"),
    fc.array(fc.tuple(fc.constantFrom(...KEYS.split(" ")), value), { maxLength: 30, size: "max" }),
  )
  .map(([cmd, fields]) => JSON.stringify({ ...Object.fromEntries(fields), session: undefined, cmd }));

test("any line gets a reply: a result, or a refusal that is no internal error", async () => {
  const folder = makeChamber();
  for (const [name, text] of Object.entries({ ...folder.env, XDG_STATE_HOME: folder.home })) vi.stubEnv(name, text);
  onTestFinished(() => vi.unstubAllEnvs());
  const chamber = new Chamber(chamberPaths(folder.dir));
  let accepted = 0;
  const property = fc.asyncProperty(fc.oneof(anyText, fc.json(), { weight: 8, arbitrary: request }), async (line) => {
    const core = new Core({ agent: staysRunning });
    chamber.state = core.state;
    const reply = await handleLine(
      localHost(chamber, (event) => core.send(event)),
      line,
      { by: "socket", session: null },
    );
    expect(JSON.parse(JSON.stringify(reply))).toMatchObject({ ok: expect.any(Boolean), message: expect.any(String) });
    expect(reply.code, reply.message).not.toBe("failed");
    accepted += Number(reply.ok);
  });
  await fc.assert(property, { seed: 11, numRuns: Number(process.env.FC_RUNS ?? 400) });
  expect(accepted).toBeGreaterThan(50);
});

test("a wrong parameter of kubernetes is refused in cryo's own words", async () => {
  const host = localHost(new Chamber(chamberPaths(makeChamber().dir)));
  const reply = await handleLine(host, '{"cmd": "kubernetes", "image": "cryo", "tick": 5}', {
    by: "socket",
    session: null,
  });
  expect(reply.message).toBe('kubernetes: "tick" must be text.');
});
