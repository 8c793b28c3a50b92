import * as v from "valibot";
import { MAX_ATTACHMENT_BYTES, TOO_LARGE } from "../../core/attachments.ts";
import type { IncomingFile, OutgoingFile } from "../connection.ts";
import { download, fileFailure } from "../files.ts";
import { call, refusal, requestTimeout } from "../http.ts";
import { type Account, askSlack, SERVICE, tokenOf } from "./api.ts";
import { BOT_TOKEN, DEFAULT_ENDPOINT } from "./target.ts";

/** Slack's stores of files, which want no token. */
const STORES = /\.slack-(edge|files)\.com$/;

/** An entry of another shape is a file with no address, and so holds up no post. */
export const FileSchema = v.fallback(
  v.object({
    id: v.nullish(v.string()),
    name: v.nullish(v.string(), "file"),
    size: v.nullish(v.number(), 0),
    file_access: v.nullish(v.string()),
    is_external: v.nullish(v.boolean()),
    url_private: v.nullish(v.string()),
    url_private_download: v.nullish(v.string()),
  }),
  { name: "file", size: 0 },
);
export type SlackFile = v.InferOutput<typeof FileSchema>;

export function incomingFile(account: Account, listed: SlackFile): IncomingFile {
  const incoming: IncomingFile = {
    name: listed.name,
    async fetch(signal) {
      const file = listed.file_access === "check_file_info" ? await lookUp(account, listed, signal) : listed;
      incoming.name = file.name;
      const url = file.url_private_download ?? file.url_private ?? "";
      // A file that was shared from another service has that service's address, which must not get the token.
      if (file.is_external || !isOwnAddress(account, url)) throw fileFailure("Slack does not hold the file itself");
      if (file.size > MAX_ATTACHMENT_BYTES) throw fileFailure(TOO_LARGE);
      const headers = { authorization: `Bearer ${tokenOf(account, BOT_TOKEN)}` };
      return download({
        service: SERVICE,
        url,
        env: account.env,
        headers,
        signal,
        timeoutMs: requestTimeout(file.size || MAX_ATTACHMENT_BYTES),
        fix: "It may have been deleted, or the app may lack the scope files:read",
        follow: ({ href, origin }) =>
          isOwnAddress(account, href) ? headers : STORES.test(origin) && origin.startsWith("https:") ? {} : null,
        mayBePage: (size) => size === file.size,
      });
    },
  };
  return incoming;
}

/** In a channel that is shared with another workspace, a post has only the file's id. */
async function lookUp(account: Account, { id }: SlackFile, signal: AbortSignal): Promise<SlackFile> {
  const ask = { method: "files.info", params: { file: id }, signal };
  return (await askSlack(account, ask, v.object({ file: FileSchema }))).file;
}

/** Only the last of the three steps shows anything, so a try that is cut short leaves no half of a post. */
export async function upload(
  account: Account,
  place: { channel_id: string; thread_ts?: string },
  file: OutgoingFile,
  signal: AbortSignal,
): Promise<void> {
  const body = await file.read();
  const { upload_url: url, file_id: id } = await askSlack(
    account,
    { method: "files.getUploadURLExternal", params: { filename: file.name, length: body.length }, signal },
    v.object({ upload_url: v.pipe(v.string(), v.url()), file_id: v.string() }),
  );
  const headers = { "content-type": "application/octet-stream" };
  const answer = await call({
    service: SERVICE,
    url,
    env: account.env,
    headers,
    body,
    signal,
    timeoutMs: requestTimeout(body.length),
  });
  if (!answer.ok) throw refusal(SERVICE, answer, "It did not take the file.");
  const params = { ...place, files: [{ id, title: file.name }] };
  await askSlack(account, { method: "files.completeUploadExternal", params, signal }, v.object({}));
}

function isOwnAddress({ endpoint }: Account, address: string): boolean {
  if (!URL.canParse(address)) return false;
  const [url, api] = [new URL(address), new URL(endpoint ?? DEFAULT_ENDPOINT)];
  return url.protocol === api.protocol && `.${url.host}`.endsWith(`.${api.host}`);
}
