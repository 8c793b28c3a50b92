import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import type { SearchHit } from "../../../protocol/sessions.ts";
import { type Address, linkTo, replaceAddress } from "../data/browser.ts";
import { useChamber, useKeptState } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { dayAndTime } from "../format.ts";
import { Card, Empty, Loaded, More } from "../parts/layout.tsx";
import { Message } from "../parts/message.tsx";
import { Marked } from "../parts/text.tsx";

const PAGE = 50;

export function Search({ address }: { address: Address }): VNode {
  const { text = "" } = address.options;
  const field = useRef<HTMLInputElement | null>(null);
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.value = text;
    if (!text) field.current.focus();
  }, [text]);
  function submit(event: Event): void {
    event.preventDefault();
    const typed = field.current?.value.trim() ?? "";
    if (typed === text) setSearches(searches + 1);
    // Each search is a step for Back, and the empty page before the first is none.
    else if (text) location.hash = linkTo("search", "", { text: typed });
    else replaceAddress(linkTo("search", "", { text: typed }));
  }
  return (
    <>
      <form class="toolbar search" onSubmit={submit}>
        <input ref={field} type="search" dir="auto" aria-label="Text to find" placeholder="Text to find" />
        <button type="submit" class="primary">
          Search
        </button>
      </form>
      {text ? (
        <Hits key={`${searches} ${text}`} text={text} />
      ) : (
        <Empty
          icon="search"
          title="Search everything that is kept"
          hint="Plain text is found in any letter case, in messages, notes, errors, transcripts, checks and the names of changed files."
        />
      )}
    </>
  );
}

function Hits({ text }: { text: string }): VNode {
  const { call } = useChamber();
  const [limit, setLimit] = useKeptState(`hits shown of ${text}`, PAGE);
  const hits = useQuery(() => call("search", { text, limit: limit + 1 }), [limit], `hits of ${text}`);
  return (
    <Loaded query={hits}>
      {({ data }) =>
        data.length === 0 ? (
          <Empty icon="search" title="Nothing was found" />
        ) : (
          <Card title="Found, newest first">
            <ul class="hits">
              {data.slice(0, limit).map((hit, index) => (
                <Hit key={index} hit={hit} text={text} />
              ))}
            </ul>
            {data.length > limit && <More label="Show more" load={() => setLimit(limit + PAGE)} />}
          </Card>
        )
      }
    </Loaded>
  );
}

/** The parts of a session's page that open at the text. */
const MARKED: SearchHit["kind"][] = ["transcript", "error", "check", "change", "summary", "note", "message"];

function Hit({ hit: { kind, session, at, path, excerpt }, text }: { hit: SearchHit; text: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <li>
      <p class="muted small">
        {kind === "memory" ? (
          <a href={linkTo("files", "memory")}>{printable(path)}</a>
        ) : session === null ? (
          printable(path)
        ) : (
          <a href={linkTo("session", session, MARKED.includes(kind) ? { find: text, in: kind } : {})}>
            Session {session}
          </a>
        )}{" "}
        · {kind === "change" ? "changed file" : kind} · {dayAndTime(at)}
      </p>
      <p dir="auto">
        <Marked text={excerpt} find={text} />
      </p>
      {kind === "message" &&
        session === null &&
        (isOpen ? (
          <WholeMessage path={path} find={text} />
        ) : (
          <More label="Read the message" load={() => setOpen(true)} />
        ))}
    </li>
  );
}

/** One that belongs to no session has no page of its own. `path` is "messages/BOX/…/NAME". */
function WholeMessage({ path, find }: { path: string; find: string }): VNode {
  const { call } = useChamber();
  const direction = path.startsWith("messages/inbox/") ? "inbox" : "outbox";
  const query = useQuery(() => call("message", { direction, name: path.slice(path.lastIndexOf("/") + 1) }), []);
  return <Loaded query={query}>{({ data }) => <Message message={data} find={find} />}</Loaded>;
}
