import { unescape as percentDecode } from "node:querystring";
import * as v from "valibot";
import type { IncomingFile, OutgoingFile } from "../connection.ts";
import { download, fileFailure } from "../files.ts";
import { TIMEOUT_MS } from "../http.ts";
import { type Account, askZulip, loginOf, SERVICE } from "./api.ts";

/** The limit of a server that has not changed it. */
export const MAX_FILE_BYTES = 25_000_000;
const MAX_FILES = 20;
const LINK = /\]\(([^\s()]*?)\/user_uploads\/(\d+(?:\/[^\s()/?#]+)+)\)/g;

/** A message holds its files as Markdown links to the server's uploads. */
export function filesIn(account: Account, content: string): IncomingFile[] {
  const paths = [...content.matchAll(LINK)].flatMap(([, site, path = ""]) =>
    (site === "" || site === account.site) && !/(^|\/)\.\.?(\/|$)|\\/.test(percentDecode(path)) ? path : [],
  );
  const tooMany = fileFailure(`only ${MAX_FILES} files of a post are taken, so send it and any later ones again`);
  return [...new Set(paths)].slice(0, MAX_FILES + 1).map((path, index) => ({
    name: percentDecode(path.slice(path.lastIndexOf("/") + 1)),
    fetch: (signal) => (index < MAX_FILES ? fetchFile(account, path, signal) : Promise.reject(tooMany)),
  }));
}

/** Returns the Markdown that shows the file. */
export async function upload(account: Account, file: OutgoingFile, signal: AbortSignal): Promise<string> {
  const form = new FormData();
  form.append("filename", new Blob([await file.read()]), file.name);
  const { uri } = await askZulip(
    account,
    { path: "user_uploads", upload: form, signal },
    v.object({ uri: v.string() }),
  );
  return `[${file.name.replace(/[[\]@]/g, "_")}](${uri})`;
}

/** The file's own address may redirect to a store elsewhere. A temporary one needs no key, so the key stays with the API. */
async function fetchFile(account: Account, path: string, signal: AbortSignal): Promise<Buffer[]> {
  const { site, env } = account;
  const fix = "It may have been deleted";
  const [answer] = await download({
    fix,
    service: SERVICE,
    env,
    signal,
    url: `${site}/api/v1/user_uploads/${path}`,
    headers: loginOf(account),
    timeoutMs: TIMEOUT_MS,
  });
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), v.object({ url: v.string() })), String(answer));
  if (!parsed.success || !URL.canParse(parsed.output.url, site)) throw fileFailure("Zulip gave no address for it");
  return download({
    fix,
    service: SERVICE,
    env,
    signal,
    url: new URL(parsed.output.url, site),
    follow: ({ protocol }) => (/^https?:$/.test(protocol) ? {} : null),
    mayBePage: () => /\.x?html?$/i.test(path),
  });
}
