import { afterAll, beforeAll, expect, test } from "vitest";
import { Machine } from "./machine.ts";

const AGENT = `#!/bin/sh
cryo-agent hibernate $(cat how) --summary "Done."`;
const SHELL = `
await() { tries=0; until eval "$1"; do [ $((tries += 1)) -lt 150 ] || { echo "Gave up on: $1"; exit 1; }; sleep 1; done; }
mkdir -p job; cd job`;

const machine = new Machine();
const sh = (script) => machine.sh(`${SHELL}\n${script}`);
const sessions = (count) => sh(`await '[ "$(grep -c outcome .cryo/history.jsonl)" -ge ${count} ]'`);
let web = null;
let id = "";

async function ask(method, path) {
  const address = `http://127.0.0.1:${web.port}/api/chambers${path}`;
  return JSON.parse(await sh(`curl -sS -X ${method} -H 'Authorization: Bearer ${web.token}' ${address}`));
}

beforeAll(async () => {
  await machine.build();
  await machine.boot();
  await sh(`echo '# A plan' > plan.md; echo --idle > how; echo 'agent = "./agent.sh"' > cryo.toml
    cat > agent.sh <<'END'\n${AGENT}\nEND\nchmod +x agent.sh`);
  // An emulated machine is slow the first time that it runs any code.
  await sh("cryo daemon --trial");
  await sh("cryo start");
  await sessions(1);
  web = JSON.parse(await sh("cryo web --all --service --json 2>/dev/null"));
  [{ id }] = await ask("GET", "");
});
afterAll(() => machine.destroy());

test("the page's Stop removes the service, and its Start makes one that outlives the page", async () => {
  const units = () => sh(`ls ~/.config/systemd/user | grep -F '${id}' || true`);
  expect(await units()).toContain(".service");
  expect((await ask("POST", `/${id}/stop`)).message).toContain("is stopped");
  expect([await units(), (await ask("GET", `/${id}/status`)).running]).toEqual(["", false]);

  expect((await ask("POST", `/${id}/start`)).message).toContain("as a systemd service");
  const { pid } = await ask("GET", `/${id}/status`);
  expect(await sh(`cat /proc/${pid}/cgroup`)).toContain(id);
  await sh("cryo web --all --stop");
  expect(JSON.parse(await sh("cryo status --json"))).toMatchObject({ running: true, pid });
});

test("its Start reopens a complete chamber, as a service", async () => {
  await sh("echo --complete > how; cryo wake");
  await sessions(2);
  await sh("await '! pgrep -x node >/dev/null'; echo --idle > how");
  web = JSON.parse(await sh("cryo web --all --service --json 2>/dev/null"));
  expect((await ask("GET", `/${id}/status`)).phase).toBe("complete");
  expect((await ask("POST", `/${id}/start`)).message).toContain("as a systemd service");
  await sessions(3);
});
