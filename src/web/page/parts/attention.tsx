import type { VNode } from "preact";
import type { Attention as Item } from "../../../protocol/status.ts";
import { useChamber } from "../data/live.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Sentence } from "./text.tsx";

interface Way {
  icon: IconName;
  link: [label: string, href: string];
  /** The advice for a terminal, which the link replaces. */
  advice?: RegExp;
}

const WAYS: Partial<Record<Item["kind"], Way>> = {
  question: { icon: "question", link: ["Answer", "#chat"], advice: /\nAnswer with `cryo send[^`]*`\.$/ },
  proposal: { icon: "proposals", link: ["Review", "#proposals"], advice: /: `cryo preview \w+`(?=\.$)/ },
  tripped: {
    icon: "alert",
    link: ["See loops", "#loops"],
    advice: / Fix the cause, then run `cryo loop resume [^`]+`\./,
  },
  failing: { icon: "alert", link: ["See log", "#log"], advice: / `cryo log` shows why\.$/ },
};

/** What waits on the user. It heads every view, folded to one line where it isn't `isOpen`. */
export function Attention({ isOpen }: { isOpen: boolean }): VNode | null {
  const { attention, running } = useChamber().status;
  const [first] = attention;
  if (!first) {
    return isOpen && running ? (
      <p class="all-clear tone-good">
        <Icon name="check" /> Nothing waits on you.
      </p>
    ) : null;
  }
  return (
    <details class="attention tone-warn" open={isOpen}>
      <summary>
        <Icon name="chevron" />
        <strong>Waiting on you</strong>
        <b class="count">{attention.length}</b>
        <span class="gist">
          <Sentence text={textOf(first)} />
        </span>
      </summary>
      <ul>
        {attention.map((item) => {
          const way = WAYS[item.kind];
          return (
            <li key={item.text}>
              <Icon name={way?.icon ?? "alert"} />
              <p>
                <Sentence text={textOf(item)} />
              </p>
              {way && (
                <a class="button" href={way.link[1]}>
                  {way.link[0]}
                </a>
              )}
            </li>
          );
        })}
      </ul>
    </details>
  );
}

function textOf({ kind, text }: Item): string {
  return text.replace(WAYS[kind]?.advice ?? "", "");
}
