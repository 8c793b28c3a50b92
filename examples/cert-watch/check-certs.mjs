#!/usr/bin/env node
// An agent with no model. cryo runs it, and it answers through cryo-agent like any other.
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { isIP } from "node:net";
import { connect } from "node:tls";

const WARN_AT_DAYS = [30, 14, 7, 1, 0];
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const LIST = "certificates.txt";
const WARNED = "warned.json";
const IN_SANDBOX = Boolean(process.env.SANDBOX_RUNTIME);

const now = Date.now();
const lines = readFileSync(LIST, "utf8").split("\n");
const targets = lines.map((line) => line.replace(/#.*/, "").trim()).filter(Boolean);
const findings = await Promise.all(targets.map(inspect));

// cryo answers mail with the summary when a session has sent nothing.
const summary = findings.map(({ text }) => text).join("\n") || `Nothing to watch yet. Add a line to ${LIST}.`;

const warned = existsSync(WARNED) ? JSON.parse(readFileSync(WARNED, "utf8")) : [];
const warnings = findings.filter(({ warning }) => warning);
for (const { warning, text } of warnings)
  if (!warned.includes(warning)) agent("send", "--subject", text, "--", summary);
// Saved after sending, so that a crash repeats a warning and never loses one.
writeFileSync(`${WARNED}.new`, JSON.stringify(warnings.map(({ warning }) => warning)));
renameSync(`${WARNED}.new`, WARNED);

const wakeAt = new Date(Math.min(now + DAY_MS, ...findings.map(({ lookAt }) => lookAt)));
agent("alert", "notify", "owner", "The certificates are no longer being checked.");
const quiet = warnings.every(({ warning }) => warned.includes(warning)) ? ["--quiet"] : [];
agent("hibernate", ...quiet, "--wake", wakeAt.toISOString(), "--until-file", LIST, "--summary", summary);

/** `warning` names the warning that is due, if any, so that each is sent once. */
async function inspect(target) {
  try {
    const isFile = target.includes("/") || existsSync(target);
    const certificate = isFile ? new X509Certificate(readFileSync(target)) : await fetchFrom(target);
    const expiresAt = Date.parse(certificate.validTo);
    const marks = WARN_AT_DAYS.map((days) => expiresAt - days * DAY_MS);
    const passed = marks.findLast((mark) => mark <= now);
    const date = new Date(expiresAt).toISOString().slice(0, 10);
    const days = Math.round((expiresAt - now) / DAY_MS);
    return {
      text: `${target} ${expiresAt <= now ? `expired on ${date}` : `expires on ${date} (days left: ${days})`}`,
      warning: passed && `${target} ${passed}`,
      lookAt: marks.find((mark) => mark > now) ?? Number.POSITIVE_INFINITY,
    };
  } catch (error) {
    return { text: `${target} can't be read: ${error.message}`, warning: `${target} error`, lookAt: now + HOUR_MS };
  }
}

async function fetchFrom(target) {
  const url = new URL(`tls://${target}`);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  // Not verified, since an expired certificate is just what must be read. Nothing is sent over the connection.
  const options = { servername: isIP(host) ? undefined : host, rejectUnauthorized: false };
  const port = Number(url.port || 443);
  const tunnel = IN_SANDBOX ? await tunnelTo(`${url.hostname}:${port}`) : undefined;
  const socket = connect({ host, port, socket: tunnel, ...options });
  socket.setTimeout(20_000, () => socket.destroy(new Error("no answer in 20 s")));
  try {
    await once(socket, "secureConnect");
    const certificate = socket.getPeerX509Certificate();
    if (isProxys(certificate))
      throw new Error('the sandbox\'s proxy shows its own certificate. Set permissions = "workspace" in cryo.toml');
    return certificate;
  } finally {
    socket.destroy();
  }
}

/** The sandbox's only way out is its proxy, which asks you about a host that it refuses. */
async function tunnelTo(path) {
  const { hostname, port, username, password } = new URL(process.env.HTTPS_PROXY);
  const headers = { "proxy-authorization": `Basic ${btoa(decodeURIComponent(`${username}:${password}`))}` };
  const asked = request({ hostname, port, path, headers, method: "CONNECT", agent: false });
  asked.setTimeout(20_000, () => asked.destroy(new Error("no answer in 20 s")));
  const [{ statusCode }, socket] = await once(asked.end(), "connect");
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(statusCode === 403 ? "it is not allowed yet, see `cryo allow`" : `no connection (${statusCode})`);
}

/** The proxy opens connections only where it must look into them, as for read_hosts or [secrets]. */
function isProxys(certificate) {
  const authority = IN_SANDBOX && process.env.NODE_EXTRA_CA_CERTS;
  return Boolean(authority) && certificate.checkIssued(new X509Certificate(readFileSync(authority)));
}

function agent(...args) {
  execFileSync("cryo-agent", args, { stdio: "inherit" });
}
