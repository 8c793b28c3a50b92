import { once } from "node:events";
import { createServer } from "node:tls";
import { expect, onTestFinished } from "vitest";
import { sandboxTest } from "../support/sandbox.ts";
import { emptyChamber, shell } from "./setup.ts";

const HOUR_MS = 3_600_000;

function makeCertificate(chamber, name, days) {
  return shell(
    chamber,
    `openssl ecparam -name prime256v1 -genkey -out ${name}.key
     openssl req -x509 -key ${name}.key -subj /CN=${name} -days ${days} -out ${name}.pem`,
  );
}

sandboxTest("cert-watch asks for a host, warns once, answers mail and picks its own wake, with no model", async () => {
  const chamber = emptyChamber("sandbox");
  chamber.env.CRYO_PERMISSIONS = "";
  const hoursToWake = async () => (Date.parse((await chamber.status()).next_wake) - Date.now()) / HOUR_MS;
  const subjects = () => chamber.outbox().map((message) => /^subject: (.*)/m.exec(message)[1]);
  chamber.addProgram("claude", "exit 1");
  await chamber.ok("init", "--example", "cert-watch");
  await Promise.all([makeCertificate(chamber, "far", 90), makeCertificate(chamber, "near", 10)]);
  const server = createServer({ key: chamber.read("near.key"), cert: chamber.read("near.pem") });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  chamber.write("certificates.txt", `${chamber.read("certificates.txt")}far.pem\n${host} # ours\n`);

  await chamber.start(1);
  expect(subjects()).toContainEqual(expect.stringContaining("it is not allowed yet"));
  const asked = subjects().length;
  await chamber.ok("allow", "a1");
  await chamber.sessions(2);
  expect(subjects().slice(asked)).toEqual([expect.stringMatching(new RegExp(`${host} expires on .*days left: 10`))]);
  expect(await hoursToWake()).toBeCloseTo(24, 1);

  expect(await chamber.ok("send", "How do they stand?", "--wait")).toMatch(/far.pem .*left: 90.*\n.*left: 10/);
  chamber.write("certificates.txt", `${chamber.read("certificates.txt")}./gone.pem\n`);
  await chamber.sessions(4);
  expect(subjects().slice(asked + 1)).toEqual([
    "Summary of session 3",
    expect.stringContaining("./gone.pem can't be read"),
  ]);
  expect(await hoursToWake()).toBeCloseTo(1, 1);

  chamber.write("cryo.toml", chamber.read("cryo.toml").replace("read_hosts = []", 'read_hosts = ["pkg.example"]'));
  await chamber.ok("reload");
  expect(await chamber.ok("send", "And now?", "--wait")).toContain("proxy shows its own certificate");
});
