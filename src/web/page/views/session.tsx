import type { RefObject, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { outcomeOf, ownerOf, sinceFailure } from "../../../core/record-text.ts";
import { plural, printable } from "../../../core/text.ts";
import { TextFinder } from "../../../core/text-finder.ts";
import { formatDuration } from "../../../core/time/duration.ts";
import { type Cause, isFailure, MAIN, type OutputItem, type Trigger, WHY } from "../../../core/vocabulary.ts";
import type { CheckRecord, SearchHit, SessionRecord } from "../../../protocol/sessions.ts";
import { type Address, linkTo, replaceAddress, sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { isAtEnd, useFirstMark, useTail } from "../data/scroll.ts";
import { cost, dayAndTime, tokenDetail } from "../format.ts";
import { Card, Empty, Facts, Icon, Loaded, More } from "../parts/layout.tsx";
import { Message } from "../parts/message.tsx";
import { CancelSession, CommandOutput, Output } from "../parts/output.tsx";
import { Badge, Marked, Sentence } from "../parts/text.tsx";
import { Changes } from "./changes.tsx";
import { LoopControls, mainAsLoop } from "./loops.tsx";

/** `#session/12` is that session. With no number it is the latest one, or with `?loop=NAME` the latest of that loop. */
export function Session({ address: { id, options } }: { address: Address }): VNode {
  if (id === "") return <Latest loop={options.loop ?? null} />;
  if (!/^\d{1,15}$/.test(id)) return <Empty icon="timeline" title="There is no such session" />;
  const { find = "", in: part = "transcript" } = options;
  return <Opened key={`${part} ${find}`} number={Number(id)} finds={{ [part]: find }} />;
}

function Latest({ loop }: { loop: string | null }): VNode {
  const { call, status } = useChamber();
  const latest = useQuery(async () => {
    if (loop === null) return status.session || null;
    const running = status.sessions.find((one) => one.loop === loop);
    if (running) return running.session;
    const judged = status.loops.find(({ name }) => name === loop)?.last_result?.session;
    return (await call("history", { loop, limit: 1 })).data[0]?.session ?? judged ?? null;
  }, [loop, status.session]);
  useEffect(() => {
    if (latest.data) replaceAddress(sessionLink(latest.data));
  }, [latest.data]);
  return (
    <Loaded query={latest}>{(found) => !found && <Empty icon="timeline" title="No session has run yet" />}</Loaded>
  );
}

/** The text to mark, by the part of the session in which a search found it. */
type Finds = Partial<Record<SearchHit["kind"], string>>;

function Opened({ number, finds }: { number: number; finds: Finds }): VNode {
  const { call } = useChamber();
  // Even an old record changes, by an undo or by a later session that goes well.
  const query = useQuery(async () => (await call("show", { number, limit: 0 })).data);
  return <Loaded query={query}>{(record) => <Record record={record} finds={finds} />}</Loaded>;
}

function Record({ record, finds }: { record: SessionRecord; finds: Finds }): VNode {
  const { session, running, kept, prompt, checks } = record;
  return (
    <>
      <Heading record={record} finds={finds} />
      <Failure record={record} find={finds.error} />
      {checks.length > 0 && <Checks checks={checks} find={finds.check} />}
      {!finds.transcript && !finds.change && <Mail record={record} find={finds.message} />}
      {kept && finds.transcript ? (
        <Found session={session} find={finds.transcript} />
      ) : kept ? (
        !finds.change && <Transcript record={record} />
      ) : (
        <p class="muted">
          The prompt, transcript and checks of this session are not kept. <code>keep_sessions</code> says how long they
          are.
        </p>
      )}
      {!running && <Changes session={session} find={finds.change} />}
      {prompt && (
        <details class="card folded">
          <summary>
            <Icon name="chevron" />
            <h2>Prompt</h2>
          </summary>
          <pre>{printable(prompt)}</pre>
        </details>
      )}
      <p class="small">
        {record.task ? (
          <a href={linkTo("tasks", record.task)}>Open task {printable(record.task)}</a>
        ) : (
          <a href={linkTo("timeline", "", { loop: record.loop })}>All sessions of {record.loop}</a>
        )}
      </p>
    </>
  );
}

function Mail({ record: { mail, replies }, find }: { record: SessionRecord; find?: string }): VNode | null {
  const box = useFirstMark<HTMLDivElement>();
  if (mail.length + replies.length === 0) return null;
  return (
    <Card title="Mail and replies">
      <div class="messages" ref={box}>
        {mail.map((message) => (
          <Message key={message.name} message={{ ...message, direction: "inbox", archived: true }} find={find} />
        ))}
        {replies.map((message) => (
          <Message key={message.name} message={{ ...message, direction: "outbox", archived: true }} find={find} />
        ))}
      </div>
    </Card>
  );
}

/** Which session this is, why it woke and what it cost. */
function Heading({ record, finds }: { record: SessionRecord; finds: Finds }): VNode {
  const { status } = useChamber();
  const { session, trigger, started_at, ended_at, tokens, files_changed } = record;
  const took = ended_at && `, for ${formatDuration(Date.parse(ended_at) - Date.parse(started_at))}`;
  const spent = [record.cost_usd !== null && cost(record), tokens.input !== null && `tokens: ${tokenDetail(tokens)}`]
    .filter(Boolean)
    .join(" · ");
  return (
    <section class="card record" aria-label="Session">
      <header>
        <h2>
          Session {session} <span class="muted">of {printable(ownerOf(record))}</span>{" "}
          <Badge state={record.outcome ?? "running"} label={outcomeOf({ ...record, cause: null })} />
        </h2>
        <div class="actions">
          {status.sessions.some((one) => one.session === session) && (
            <CancelSession session={session} isOfTask={record.task !== undefined} />
          )}
          {session > 1 && (
            <a class="button" rel="prev" href={sessionLink(session - 1)}>
              Earlier
            </a>
          )}
          {session < status.session && (
            <a class="button" rel="next" href={sessionLink(session + 1)}>
              Later
            </a>
          )}
        </div>
      </header>
      <Facts
        facts={[
          ["Started", `${dayAndTime(started_at)}${took ?? ""}`],
          ["Why", WHY[trigger as Trigger] ?? trigger],
          ["Summary", marked(record.summary, finds.summary)],
          ["Notes", marked(record.notes?.join("\n"), finds.note)],
          ["Agent", [record.agent, record.provider].filter(Boolean).join(" · ")],
          ["Cost", spent && record.usage_partial && record.cost_usd === null ? `at least ${spent}` : spent],
          ["Changed", files_changed ? plural(files_changed, "file") : null],
        ]}
      />
    </section>
  );
}

function marked(text: string | null, find: string = ""): VNode | null {
  return text ? (
    <p class="verbatim">
      <Marked text={text} find={find} />
    </p>
  ) : null;
}

const ADVICE: Record<Cause, string> = {
  quota: "The provider's quota was used up. cryo waits for it to reset, so there is nothing to mend.",
  auth: "The provider refused the key or the login. Renew it, then run `cryo reload`.",
  credit: "The account has no credit left. Add some, then try again.",
  model: "The provider does not offer this model. Name another in Settings.",
  rate_limit: "The provider asked for fewer requests. cryo waits, and tries again by itself.",
  overloaded: "The provider was overloaded. cryo waits, and tries again by itself.",
  network: "The network could not be reached. Check the machine's connection.",
  crash: "The transcript below has the whole output. Mend the cause, then try again.",
  no_hibernate:
    "The agent stopped without saying when to wake it. cryo asks it once more, so there is nothing to mend.",
  budget: "It passed a limit of cost or tokens. Its mail is kept, and work goes on when the limit allows.",
  stalled: "It was ended for taking too long. The transcript below shows where it was.",
  sandbox: "The sandbox could not be made, so the agent never started. `cryo doctor` names the cause and the fix.",
  validation: "A check did not pass. Its whole output is below.",
};

/** What went wrong, and what can be done about it. */
function Failure({ record, find = "" }: { record: SessionRecord; find?: string }): VNode | null {
  const { outcome, cause, exit_code, checks } = record;
  const failedCheck = checks.find(({ ok }) => !ok);
  if (!failedCheck && !find && !(outcome && isFailure(outcome))) return null;
  const error = record.error ?? failedCheck?.error;
  const since = sinceFailure(record);
  const advice = since ?? ADVICE[cause ?? (failedCheck ? "validation" : "crash")];
  return (
    <section class="card failure tone-bad" aria-label="What went wrong">
      <header>
        <h2>What went wrong</h2>
        <span class="muted small">
          {[cause?.replace("_", " "), exit_code && `exit code ${exit_code}`].filter(Boolean).join(" · ")}
        </span>
      </header>
      {error && (
        <p class="error-line">
          <Marked text={error} find={find} />
        </p>
      )}
      {(record.kept || since) && advice && (
        <p>
          <Sentence text={advice} />
        </p>
      )}
      {!since && <NextStep record={record} />}
    </section>
  );
}

function NextStep({ record: { loop: name } }: { record: SessionRecord }): VNode | null {
  const { status } = useChamber();
  const [, proposal] = /^(p\d+)\.\d+$/.exec(name) ?? [];
  if (proposal) {
    return (
      <div class="actions">
        <a class="button" href={linkTo("proposals", proposal)}>
          Open proposal {proposal}
        </a>
      </div>
    );
  }
  const loop = name === MAIN ? mainAsLoop(status) : status.loops.find((candidate) => candidate.name === name);
  return loop ? <LoopControls loop={loop} /> : null;
}

function Checks({ checks, find = "" }: { checks: CheckRecord[]; find?: string }): VNode {
  const box = useFirstMark<HTMLDivElement>();
  const holds = (output: string): boolean => find !== "" && new TextFinder(find).excerpt(output) !== null;
  return (
    <Card title="Checks">
      <div ref={box}>
        {checks.map(({ name, ok, exit_code, output }) => (
          <details key={name} class="folded" open={!ok || holds(output)}>
            <summary>
              <Icon name="chevron" />
              <b>{name}</b>
              <Badge state={ok ? "passed" : "failed"} />
              {!ok && <span class="muted small">{exit_code === null ? "cut short" : `exit code ${exit_code}`}</span>}
            </summary>
            <CommandOutput text={output} find={find} />
          </details>
        ))}
      </div>
    </Card>
  );
}

const PAGE = 300;

interface Stretch {
  items: (OutputItem & { number: number })[];
  earlier: number;
}

/** Opens at its end, where a failure is, and follows a running session. */
function Transcript({ record: { session, running } }: { record: SessionRecord }): VNode {
  const { call, output } = useChamber();
  const [count, setCount] = useState(PAGE);
  const last = useRef({ count: 0, from: 0 }).current;
  const query = useQuery(async (): Promise<Stretch> => {
    // New output must not push out what is being read.
    const isReading: boolean = last.count === count && box.current !== null && !isAtEnd(box.current);
    const from = isReading ? last.from : -count;
    const { transcript, transcript_from } = (await call("show", { number: session, from })).data;
    Object.assign(last, { count, from: transcript_from });
    const numbered = transcript.map((item, index) => ({ ...item, number: transcript_from + index }));
    return { items: numbered, earlier: transcript_from };
  }, [count, running && (output[session]?.at(-1)?.number ?? -1)]);
  const box: RefObject<HTMLElement | null> = useTail(query.data?.earlier);
  return (
    <Card title="Transcript">
      <section class="output transcript" ref={box}>
        <Loaded query={query}>
          {({ items, earlier }) => (
            <>
              {earlier > 0 && (
                <More label={`Show earlier (${plural(earlier, "item")})`} load={() => setCount(count * 3)} />
              )}
              {items.length === 0 && <p class="muted">{running ? "No output yet." : "There is no output."}</p>}
              {items.map((item) => (
                <Output key={item.number} item={item} />
              ))}
            </>
          )}
        </Loaded>
      </section>
    </Card>
  );
}

const NEIGHBOURS = 2;
const MATCHES = 50;
const MORE_NEIGHBOURS = 20;

/** The items that hold a text, from the first, each open among its neighbours. What lies between is a click away. */
function Found({ session, find }: { session: number; find: string }): VNode {
  const { call } = useChamber();
  const [count, setCount] = useState(MATCHES);
  const [asked, setAsked] = useState<[from: number, to: number][]>([]);
  const query = useQuery(async () => {
    const { transcript } = (await call("show", { number: session })).data;
    const finder = new TextFinder(find);
    return { transcript, matches: transcript.flatMap((item, at) => (finder.excerptOf(item) === null ? [] : at)) };
  }, []);
  const box = useFirstMark<HTMLElement>();

  function draw(transcript: OutputItem[], matches: number[]): VNode[] {
    const marked = new Set(matches);
    const stretches = [...matches.slice(0, count).map((at) => [at - NEIGHBOURS, at + NEIGHBOURS + 1]), ...asked];
    const isShown = transcript.map(() => false);
    for (const [from = 0, to] of stretches) isShown.fill(true, Math.max(0, from), to);
    return transcript.flatMap((item, at) => {
      if (isShown[at]) return <Output key={at} item={item} find={marked.has(at) ? find : ""} />;
      if (at > 0 && !isShown[at - 1]) return [];
      const end = isShown.indexOf(true, at) + 1 || transcript.length + 1;
      const left = end - 1 - at;
      // Before the first match, it is the nearest that are wanted.
      const from = at === 0 ? left - MORE_NEIGHBOURS : at;
      const label =
        left > MORE_NEIGHBOURS
          ? `Show ${MORE_NEIGHBOURS} of ${left} other items`
          : `Show ${plural(left, "other item")}`;
      return (
        <More
          key={`gap ${at}`}
          label={label}
          load={() => setAsked([...asked, [from, from + Math.min(MORE_NEIGHBOURS, end - 1 - from)]])}
        />
      );
    });
  }
  return (
    <Card title="Found in the transcript" aside={<a href={sessionLink(session)}>Show the whole session</a>}>
      <section class="output transcript found" ref={box}>
        <Loaded query={query}>
          {({ transcript, matches }) => (
            <>
              {matches.length === 0 ? (
                <p class="muted">The transcript does not have that text.</p>
              ) : (
                draw(transcript, matches)
              )}
              {matches.length > count && (
                <More label={`Show more matches (${matches.length - count})`} load={() => setCount(count * 3)} />
              )}
            </>
          )}
        </Loaded>
      </section>
    </Card>
  );
}
