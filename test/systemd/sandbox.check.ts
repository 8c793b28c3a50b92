import { afterAll, expect, test } from "vitest";
import { Machine } from "./machine.ts";

const AGENT = `try() { if sh -c "$2" >/dev/null 2>&1; then echo "$1"; fi; }
{
  try commit 'date > made && git add made && git commit -m Work'
  try toolchain 'tool'
  try listen 'node -e "net.createServer().listen(0, process.exit)"'
  try diary 'cat /home/tester/diary'
  try write 'touch /home/tester/lost.$$'
  try manager 'XDG_RUNTIME_DIR=/run/user/1000 systemctl --user show-environment'
  try bus 'test -S /run/user/1000/bus'
} > worked
cryo-agent hibernate --idle --summary "Done."`;

const machine = new Machine();
afterAll(() => machine.destroy());

test("a plain user's service holds the agent in, and leaves nothing behind", async () => {
  await machine.build();
  await machine.boot();
  await machine.sh(`echo private > diary; mkdir -p tools/bin; printf '#!/bin/sh\\n' > tools/bin/tool; chmod +x tools/bin/tool
    git config --global user.name Ada; git config --global user.email ada@example.com`);
  const work = (permissions) =>
    machine.sh(`mkdir ${permissions}; cd ${permissions}; git init -q; echo '# A plan' > plan.md
      cat > agent.sh <<'END'\n${AGENT}\nEND
      printf '%s\\n' 'agent = "sh agent.sh"' 'permissions = "${permissions}"' 'read_hosts = ["registry.example"]' > cryo.toml
      export PATH=$HOME/tools/bin:$PATH
      # An emulated machine is slow the first time that it runs any code.
      cryo daemon --trial >/dev/null
      cryo start | grep -q "as a systemd service" || { cat cryo.log; exit 1; }
      for _ in $(seq 400); do [ -s .cryo/history.jsonl ] || sleep 1; done
      grep -q 'outcome.:.ok' .cryo/history.jsonl || { cat cryo.log .cryo/history.jsonl; exit 1; }
      cryo stop >/dev/null
      echo $(cat worked; git log --format=%an; pgrep -x 'bwrap|socat'; ls /tmp | grep ^cryo-)`);

  expect(await work("workspace")).toBe("commit toolchain listen diary write manager bus Ada");
  expect(await work("sandbox")).toBe("commit toolchain listen Ada");
});
