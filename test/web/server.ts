import { request } from "node:http";
import { text } from "node:stream/consumers";

/** Starts the chamber's web server on a free port. */
export async function startWeb(chamber, ...flags) {
  const server = await chamber.json("web", "--port", "0", ...flags);
  const bearer = { authorization: `Bearer ${server.token}` };
  return {
    ...server,
    origin: new URL(server.url).origin,
    bearer,
    get: (path, headers = bearer) => ask(server, "GET", path, headers),
    post: (path, body, headers = bearer) =>
      ask(server, "POST", path, headers, typeof body === "object" ? JSON.stringify(body) : body),
    events: () => readEvents(server, bearer),
  };
}

/** With node:http, because fetch won't send a Host of our choosing. */
function open({ port }, method, path, headers, body) {
  return new Promise((resolve, reject) =>
    request({ host: "127.0.0.1", port, method, path, headers, agent: false }, resolve).on("error", reject).end(body),
  );
}

async function ask(...args) {
  const response = await open(...args);
  const body = await text(response);
  const json = response.headers["content-type"]?.includes("json") ? JSON.parse(body) : undefined;
  return { status: response.statusCode, headers: response.headers, body, json };
}

/** Returns a function that gives the data of every event of a name so far. */
async function readEvents(server, headers) {
  const response = await open(server, "GET", "/api/events", headers);
  let received = "";
  response.setEncoding("utf8").on("error", () => undefined);
  response.on("data", (chunk) => {
    received += chunk;
  });
  return (name) =>
    [...received.matchAll(/^event: (.*)\ndata: (.*)\n\n/gm)].flatMap(([, event, data]) =>
      event === name ? JSON.parse(data) : [],
    );
}
