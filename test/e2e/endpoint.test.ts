import { expect, test } from "vitest";
import { endpointOf, sendRequest, sendRequestFile, socketOf } from "../../src/protocol/socket.ts";
import { makeChamber } from "../support/chamber.ts";

const AGENT = `[ "$CRYO_SESSION" = 1 ] || { touch running; until [ -e go ]; do sleep 0.05; done; }
cryo-agent hibernate --idle`;
/** Left out, empty, of a session that is over, of one yet to come, and no number at all. */
const CLAIMS = [{}, { session: null }, { session: 1 }, { session: 3 }, { session: "person" }];

const WAYS = {
  socket: (chamber, request) => sendRequest(chamber.dir, request, undefined, socketOf(2)),
  file: (chamber, request) => sendRequestFile(chamber.path(endpointOf(2)), request),
};

test("a request on a session's endpoint is that session's, whatever it says of itself", async () => {
  const chamber = makeChamber({ agent: AGENT });
  await chamber.start(1);
  await chamber.request("wake");
  await chamber.untilFile("running");

  const notes = [];
  for (const [way, send] of Object.entries(WAYS)) {
    for (const claim of CLAIMS) {
      const text = `By ${way}, with ${JSON.stringify(claim)}`;
      notes.push(text);
      expect(await send(chamber, { cmd: "note", text, ...claim }), text).toMatchObject({ ok: true });
      expect(await send(chamber, { cmd: "resume", ...claim }), text).toMatchObject({
        code: "not_allowed",
        message: expect.stringContaining("a person's decision"),
      });
    }
  }
  expect(await chamber.request("resume")).toMatchObject({ ok: true });

  chamber.write("go", "");
  expect(await chamber.sessions(2)).toMatchObject([
    { session: 1, notes: [] },
    { session: 2, notes },
  ]);
  expect(chamber.exists(endpointOf(2))).toBe(false);
});
