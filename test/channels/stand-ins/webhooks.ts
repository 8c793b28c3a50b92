import { serve } from "./server.ts";

export function slack() {
  return serve(({ body }) => (JSON.parse(body).text ? { body: "ok" } : { status: 400, body: "no_text" }));
}

export function discord() {
  return serve(({ body, url }) => {
    const { content } = JSON.parse(body);
    if (!content?.trim()) return { status: 400, body: { code: 50006, message: "Cannot send an empty message" } };
    if (content.length > 2000) return { status: 400, body: { code: 50035, message: "Invalid Form Body" } };
    return url.searchParams.get("wait") === "true" ? { body: { id: "1", content } } : { status: 204 };
  });
}

/** A server with attachments turned off, which refuses what it would otherwise turn into one. */
export function ntfy() {
  return serve(({ body }) =>
    Buffer.byteLength(body) < 4096
      ? { body: { event: "message" } }
      : { status: 400, body: { code: 40014, error: "invalid request: attachments not allowed" } },
  );
}
