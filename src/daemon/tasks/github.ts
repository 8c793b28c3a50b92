// What cryo asks of GitHub for a pull request, by `gh api` and so with the user's own login.

import * as v from "valibot";
import { parseJson } from "../../chamber/schema.ts";
import { clip, clipStart } from "../../core/text.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import { type Captured, capture } from "../../system/capture.ts";
import { type GitOptions, tryGit } from "../../system/git.ts";
import { Blocked } from "./store.ts";
import { limited } from "./target.ts";

const CALL_TIMEOUT_MS = 2 * MINUTE_MS;
const TITLE_LENGTH = 250;
const LOG_LENGTH = 3000;
const ADDRESS = /^(?:(\w+):\/\/)?(?:[^@/]+@)?(\w[\w.-]*)(?::\d+\/|:\/?|\/)([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/;

const words = v.nullish(v.string(), "");
const Pull = v.object({
  number: v.number(),
  html_url: v.string(),
  state: v.string(),
  body: words,
  merged_at: v.nullish(v.string()),
  merge_commit_sha: v.nullish(v.string()),
  base: v.object({ ref: v.string() }),
});
export type Pull = v.InferOutput<typeof Pull>;

/** A review, a comment on a line, or one in the conversation. An account that was deleted has no `user`. */
const Comment = v.object({
  id: v.number(),
  user: v.nullish(v.object({ login: v.string() })),
  body: words,
  state: words,
  path: words,
  line: v.nullish(v.number()),
  pull_request_review_id: v.nullish(v.number()),
});
const CheckRun = v.object({
  name: v.string(),
  conclusion: words,
  html_url: words,
  output: v.object({ title: words, summary: words }),
});
const Status = v.object({ context: v.string(), state: v.string(), description: words, target_url: words });

export interface Remark {
  key: string;
  /** Null for what the agent is not to hear. It may take a call, so it is asked only of what is new. */
  read(): Promise<string | null>;
}

export class GitHub {
  readonly #host: string;
  readonly #name: string;
  readonly #options: GitOptions;
  readonly #mayPush = new Map<string, boolean>();

  private constructor(host: string, name: string, options: GitOptions) {
    this.#host = host;
    this.#name = name;
    this.#options = options;
  }

  /** Left to itself, `gh` would prefer a remote named upstream. */
  static async ofOrigin(options: GitOptions): Promise<GitHub> {
    const ask = async (...args: string[]): Promise<string[] | null> =>
      ADDRESS.exec((await tryGit(args, options)).stdout);
    const [, scheme = "ssh", host = "", name] =
      (await ask("remote", "get-url", "origin")) ?? (await ask("config", "--get", "remote.origin.url")) ?? [];
    if (!name)
      throw new Blocked(`${options.cwd} has no remote origin on GitHub. Add one, or set land = "branch" or "push".`);
    // The host may be an alias in ~/.ssh/config.
    const told = scheme === "ssh" ? (await capture("ssh", ["-G", host], options)).stdout : "";
    const real = /^hostname (.+)$/m.exec(told)?.[1] ?? host;
    return new GitHub(real.replace(/^(ssh|www)\.(?=github\.com$)/, ""), name, options);
  }

  pull(url: string): Promise<Pull> {
    return this.#one(Pull, `/pulls/${Number(url.split("/").at(-1))}`);
  }

  /** Open or not. The repository may have changed hands since it was cloned, so its owner is asked for. */
  async pullsFrom(branch: string): Promise<Pull[]> {
    const { owner } = await this.#one(v.object({ owner: v.object({ login: v.string() }) }), "");
    return this.#all(Pull, "/pulls", ".", { head: `${owner.login}:${branch}`, state: "all" });
  }

  open(head: string, base: string, title: string, body: string): Promise<Pull> {
    return this.#one(Pull, "/pulls", "POST", { head, base, title: clip(title, TITLE_LENGTH), body });
  }

  close({ number }: Pull): Promise<Pull> {
    return this.#one(Pull, `/pulls/${number}`, "PATCH", { state: "closed" });
  }

  /** An approval asks for nothing, and a review that is pending has not been sent. */
  async comments({ number }: Pull): Promise<Remark[]> {
    const onLines = await this.#all(Comment, `/pulls/${number}/comments`);
    const reviews = await this.#all(Comment, `/pulls/${number}/reviews`);
    const sent = reviews.flatMap(({ id, state }) => (state === "PENDING" ? [] : id));
    const kinds = {
      review: reviews.filter(({ state }) => state === "CHANGES_REQUESTED" || state === "COMMENTED"),
      line: onLines.filter(({ pull_request_review_id: review }) => !review || sent.includes(review)),
      comment: await this.#all(Comment, `/issues/${number}/comments`),
    };
    return Object.entries(kinds).flatMap(([kind, all]) =>
      all.map(({ id, user, body, path, line }) => ({
        key: `${kind}:${id}`,
        read: async () =>
          user && body.trim() && (await this.#isPusher(user.login))
            ? `${user.login} wrote${path && ` on ${path}`}${line ? `, line ${line}` : ""}:\n${body}`
            : null,
      })),
    );
  }

  async failedChecks(commit: string): Promise<Remark[]> {
    const runs = await this.#all(CheckRun, `/commits/${commit}/check-runs`, ".check_runs");
    const statuses = await this.#all(Status, `/commits/${commit}/status`, ".statuses");
    const failed = (name: string, details: () => Promise<string[]>): Remark => ({
      key: `check:${commit.slice(0, 12)}:${name}`,
      read: async () => [`The check "${name}" failed.`, ...(await details())].filter(Boolean).join("\n"),
    });
    return [
      ...runs
        .filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out")
        .map(({ name, html_url, output }) =>
          failed(name, async () => [html_url, output.title, output.summary, await this.#logOf(html_url)]),
        ),
      ...statuses
        .filter(({ state }) => state === "failure" || state === "error")
        .map(({ context, target_url, description }) => failed(context, async () => [target_url, description])),
    ];
  }

  /** Of a job of GitHub Actions, up to its last error, since the agent has no login to fetch it with. One that has expired is left out. */
  async #logOf(page: string): Promise<string> {
    const [, job] = /\/actions\/runs\/\d+\/job\/(\d+)/.exec(page) ?? [];
    if (!job) return "";
    const { exitCode, stdout } = await this.#call(`/actions/jobs/${job}/logs`, "GET", {});
    const log = (/^.*##\[error\][^\n]*/s.exec(stdout)?.[0] ?? stdout).replace(/^\uFEFF?\d{4}-\S+Z /gm, "");
    return exitCode === 0 ? clipStart(log, LOG_LENGTH) : "";
  }

  /** A comment's own `author_association` won't do: a member or a collaborator may have only the right to read. */
  async #isPusher(login: string): Promise<boolean> {
    if (!this.#mayPush.has(login)) {
      const answer = await this.#call(`/collaborators/${encodeURIComponent(login)}/permission`, "GET", {});
      const { permission } = answer.stderr.includes("HTTP 404")
        ? { permission: "none" }
        : parseJson(v.object({ permission: v.string() }), this.#textOf(answer));
      this.#mayPush.set(login, permission === "admin" || permission === "write");
    }
    return this.#mayPush.get(login) === true;
  }

  async #one<Schema extends v.GenericSchema>(
    schema: Schema,
    path: string,
    method: string = "GET",
    fields: Record<string, string> = {},
  ): Promise<v.InferOutput<Schema>> {
    return parseJson(schema, this.#textOf(await this.#call(path, method, fields)));
  }

  async #all<Schema extends v.GenericSchema>(
    schema: Schema,
    path: string,
    list: string = ".",
    fields: Record<string, string> = {},
  ): Promise<v.InferOutput<Schema>[]> {
    const flags = ["--paginate", "--jq", `${list} | .[] | tojson`];
    const lines = this.#textOf(await this.#call(path, "GET", { ...fields, per_page: "100" }, flags)).split("\n");
    return lines.filter(Boolean).map((line) => parseJson(schema, line));
  }

  #call(path: string, method: string, fields: Record<string, string>, flags: string[] = []): Promise<Captured> {
    const raw = Object.entries(fields).flatMap(([key, value]) => ["--raw-field", `${key}=${value}`]);
    const args = ["api", `repos/${this.#name}${path}`, "--hostname", this.#host, "--method", method, ...raw, ...flags];
    const env = { ...this.#options.env, GH_PROMPT_DISABLED: "1", GH_FORCE_TTY: undefined, CLICOLOR_FORCE: undefined };
    return capture("gh", args, { ...limited(this.#options, CALL_TIMEOUT_MS), env });
  }

  #textOf({ exitCode, stdout, stderr }: Captured): string {
    if (exitCode === 0) return stdout;
    throw new Blocked(
      `Pull requests need \`gh\`, logged in to ${this.#host} as someone who may push to ${this.#name}. \`gh auth status\` shows how that stands. It failed with: ${stderr} ${clip(stdout, 500)}`.trim(),
    );
  }
}
