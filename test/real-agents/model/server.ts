import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { anthropic } from "./anthropic.ts";
import { google } from "./google.ts";
import { openai } from "./openai.ts";

/**
 * A stand-in for a provider's API on loopback. It plays `steps` in order, one tool call each, then says "Done.".
 * A step is `{ shell }`, `{ write, content }` or `{ tool, input }`; `steps` may be a function from a request to its steps.
 * While `refusal` names one of the API's errors, such as "badKey" or "quota", every request is refused.
 */
export async function startModel({ steps = [], refusal = null, headers = {} } = {}) {
  const model = {
    steps,
    refusal,
    headers,
    resetAt: Date.now() + 3 * 3600_000,
    requests: [],
    /** The model that each of those names. Google has it in the path. */
    asked: [],
    logins: [],
    answered: 0,
    url: "",
  };
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const api = [anthropic, openai, google].find(({ path }) => path.test(request.url));
    if (!api) return response.writeHead(404).end();
    if (model.refusal) {
      const { status, headers, body } = api[model.refusal](model.resetAt);
      return response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    }
    const body = JSON.parse(raw);
    // A request with no tools is the CLI's own business, such as a title for the session.
    const isAgent = (body.tools ?? body.input?.[0].tools)?.length > 0;
    if (isAgent) model.requests.push(raw);
    if (isAgent) model.asked.push(body.model ?? request.url);
    model.logins.push(["authorization", "x-api-key", "x-goog-api-key"].map((name) => request.headers[name]).join());
    const done = api.countResults(body);
    const steps = typeof model.steps === "function" ? model.steps(raw) : model.steps;
    model.answered += 1;
    response.writeHead(200, { "content-type": "text/event-stream", ...model.headers });
    for (const event of api.answer(isAgent ? steps[done] : undefined, body, `call_${done}`)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
