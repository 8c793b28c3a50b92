import { once } from "node:events";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { emptyChamber, shell } from "./setup.ts";

const HOUR_MS = 3_600_000;

function makeCertificate(chamber, name, days) {
  return shell(
    chamber,
    `openssl ecparam -name prime256v1 -genkey -out ${name}.key
     openssl req -x509 -key ${name}.key -subj /CN=${name} -days ${days} -out ${name}.pem`,
  );
}

test("cert-watch warns once, answers mail and picks its own wake, with no model", async () => {
  const chamber = emptyChamber();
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
  expect(subjects()).toEqual([expect.stringMatching(new RegExp(`${host} expires on .*days left: 10`))]);
  expect(await hoursToWake()).toBeCloseTo(24, 1);

  expect(await chamber.ok("send", "How do they stand?", "--wait")).toMatch(/far.pem .*left: 90.*\n.*left: 10/);
  chamber.write("certificates.txt", `${chamber.read("certificates.txt")}./gone.pem\n`);
  await chamber.sessions(3);
  expect(subjects().slice(1)).toEqual(["Summary of session 2", expect.stringContaining("./gone.pem can't be read")]);
  expect(await hoursToWake()).toBeCloseTo(1, 1);
});
