import type { Offer } from "../../chamber/channels/chat-record.ts";
import type { Incoming, Press } from "../../channels/connection.ts";
import { messageOf } from "../../core/errors.ts";
import { taskLoop } from "../../core/tasks/backlog.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { Chat } from "./chat.ts";
import { type ChatCommand, hasMail, helpText, isForced, isRepeatable } from "./command-text.ts";
import { findMatter, isAbout, type Matter, makeOffer } from "./offers.ts";
import { statusText } from "./status-text.ts";

const RECENT_SESSIONS = 200;
/** Services cut a post's time to whole seconds. */
const ROUNDING_MS = 1000;
const NOBODY_NAMED = "Commands and buttons are off here, since `--allow everyone` lets anyone in.";

/** What came of a command or a press. */
interface Outcome {
  text: string;
  /** To be shown after the text. */
  offer?: Offer;
  /** Its buttons are used up. */
  decided?: Matter;
}

/** What a person does in one channel's chat without the agent: commands and buttons, each a request of the one table. */
export class Commands {
  readonly #chat: Chat;

  constructor(chat: Chat) {
    this.#chat = chat;
  }

  async command(post: Incoming, command: ChatCommand): Promise<void> {
    const { name } = command;
    await this.#once(post, `/${name}`, isRepeatable(command), async () => {
      const outcome = await this.#carryOut(command, post);
      return hasMail(command) ? { text: `${outcome.text}\n\nYour message goes to the agent too.` } : outcome;
    });
  }

  /** A reply to a post about an open task is for that task, which is known by that post's title. */
  async replyToTask(
    { body, fields, files = [], unread, answered }: Incoming,
    signal: AbortSignal,
  ): Promise<ChatCommand | null> {
    const { chamber, takesCommands } = this.#chat;
    const isPlain = body.trim() !== "" && files.length === 0 && !unread;
    if (!isPlain || !takesCommands || chamber.state.backlog.tasks.length === 0) return null;
    const [, id = ""] = /^[^:\n]*: Task ([^\s*]+)[\s*]/.exec(fields.quoting ?? (await answered?.(signal)) ?? "") ?? [];
    const isOpen = id !== "" && chamber.state.backlog.tasks.some(({ loop }) => loop === taskLoop(id));
    return isOpen ? { name: "task", rest: `send ${id} ${body}` } : null;
  }

  /** Resolves to what the service may show at once. */
  async press(post: Incoming, { token }: Press): Promise<{ text: string; isSpent: boolean }> {
    const find = (): Offer | undefined =>
      this.#chat.record.entries.offers.find(({ buttons }) => buttons.some((button) => button.token === token));
    const text = await this.#once(post, "a button", true, async () => {
      const offer = find();
      const button = offer?.buttons.find((one) => one.token === token);
      if (!offer || !button) return { text: "That button is too old, or is not cryo's, so nothing was done." };
      if (offer.isSpent) return { text: `You have decided on ${offer.id} already.` };
      return this.#decide(await findMatter(this.#chat, offer.kind, offer.id), offer, button.choice, post);
    });
    return { text: clip(oneLine(this.#chat.mask(text)), 190), isSpent: find()?.isSpent ?? false };
  }

  /** Says something about a post, once. */
  remark(post: Incoming, text: string): void {
    this.say(`${keyOf(post)}-remark`, "Not received", text, post);
  }

  /** Posts once for each `key`, and in this chat alone. */
  say(key: string, subject: string, text: string, about?: Incoming): void {
    if (!this.#chat.record.entries.handled.some((one) => one.key === key)) this.#finish(key, subject, { text }, about);
  }

  async #once(post: Incoming, what: string, canRepeat: boolean, run: () => Promise<Outcome>): Promise<string> {
    const key = keyOf(post);
    const { handled } = this.#chat.record.entries;
    const earlier = handled.find((one) => one.key === key);
    if (earlier?.isDone) return "Done already.";
    let outcome: Outcome;
    if (!this.#chat.takesCommands) outcome = { text: NOBODY_NAMED };
    else if (earlier && !canRepeat)
      outcome = { text: `cryo was cut off while it carried out ${what}. Send it again if the status shows no effect.` };
    else {
      if (!canRepeat) this.#chat.record.update({ handled: [...handled, { key, isDone: false }] });
      this.#chat.log(`${what} from ${post.from}`);
      outcome = await run().catch((error: unknown) => ({ text: messageOf(error) }));
    }
    this.#finish(key, what.startsWith("/") ? what.slice(1) : "button", outcome, post);
    return outcome.text;
  }

  /** One write, so that a command is never done with and yet unanswered. */
  #finish(key: string, subject: string, { text, offer, decided }: Outcome, about?: Incoming): void {
    const { offers, handled, replies } = this.#chat.record.entries;
    const marked = offers.map((one) => (decided && isAbout(one, decided) ? { ...one, isSpent: true } : one));
    this.#chat.record.update({
      offers: offer ? [...marked, offer] : marked,
      handled: [...handled.filter((one) => one.key !== key), { key, isDone: true }],
      replies: [...replies, { key, subject, body: text, parts: 0, answers: about?.fields }],
    });
  }

  async #carryOut(command: ChatCommand, post: Incoming): Promise<Outcome> {
    const { call, mark } = this.#chat;
    const { name, rest } = command;
    if (name === "help") return { text: helpText(mark) };
    if (name === "status") return { text: statusText((await call("status")).data) };
    if (name === "pause" || name === "resume") return { text: (await call(name)).message };
    if (name === "wake") return { text: (await call("wake", { force: isForced(command) })).message };
    if (name === "task") return this.#task(rest, post);
    if (name === "stop") {
      // A post can arrive late. If the session that ran when it was written has ended, it is not meant for the next.
      const { data: ended } = await call("history", { limit: RECENT_SESSIONS });
      const seen = ended.find(
        (one) => Date.parse(one.started_at) <= post.at && post.at < Date.parse(one.ended_at) - ROUNDING_MS,
      );
      return { text: (await call("session.cancel", { from: post.from, seen: seen?.session })).message };
    }

    const isProposal = name === "approve" || name === "reject";
    const [, number, more = ""] =
      new RegExp(`^#?${isProposal ? "p" : "a"}?(\\d{1,9})\\b[.,:;!]?\\s*(.*)$`, "is").exec(rest) ?? [];
    const isOnce = name === "allow" && /^[-–—]*once$/i.test(more);
    const isYes = name === "approve" || name === "allow";
    const id = `${isProposal ? "p" : "a"}${number ?? 1}`;
    // "/approve p1 but skip step 2" must not approve step 2.
    if (!number || (isYes && more && !isOnce))
      return { text: `Nothing was done. Send it with the id${isYes ? " alone" : ""}, as in \`${mark}${name} ${id}\`.` };
    const matter = await findMatter(this.#chat, isProposal ? "proposal" : "tool", id);
    // Saying no needs no reading.
    return this.#decide(matter, isYes ? this.#shown(matter) : matter, isOnce ? "once" : name, post, more);
  }

  async #task(words: string, post: Incoming): Promise<Outcome> {
    const { call, mark } = this.#chat;
    const [, typed = "", task = "", text = ""] = /^(\w+)\s+(\S+?)[.,:;!]?(?:\s+(.*))?$/s.exec(words) ?? [];
    const verb = typed.toLowerCase();
    if (verb === "send" && text) return { text: (await call("task.send", { task, text })).message };
    if ((verb === "retry" || verb === "drop") && !text) return { text: (await call(`task.${verb}`, { task })).message };
    if (verb !== "approve" || text)
      return {
        text: `Nothing was done. Send \`${mark}task send ID TEXT\`, or \`${mark}task approve\`, \`retry\` or \`drop\` with the id alone.`,
      };
    const matter = await findMatter(this.#chat, "task", task);
    return this.#decide(matter, this.#shown(matter), verb, post);
  }

  #shown(matter: Matter): Offer | undefined {
    return this.#chat.record.entries.offers.findLast((one) => isAbout(one, matter) && one.pages.length === 0);
  }

  async #decide(
    matter: Matter,
    shown: { sha256: string } | undefined,
    choice: string,
    post: Incoming,
    reason?: string,
  ): Promise<Outcome> {
    if (shown?.sha256 === matter.sha256)
      return { text: (await matter.decide(choice, { from: post.from, reason })).message, decided: matter };
    const why = shown ? "has changed since it was shown" : "has not been shown here";
    const text = `${matter.id} ${why}, so nothing was done. Read it, and then decide.`;
    return { text, offer: makeOffer(matter, keyOf(post), this.#chat.mask) };
  }
}

function keyOf({ at, id }: Incoming): string {
  return `post-${at}-${id}`;
}
