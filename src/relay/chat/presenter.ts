import { basename } from "node:path";
import type { ChatEntries, Offer, Page } from "../../chamber/channels/chat-record.ts";
import { readListed } from "../../chamber/mail/read.ts";
import type { Post } from "../../channels/connection.ts";
import { CryoError } from "../../core/errors.ts";
import { titleOfLoop } from "../../core/record-text.ts";
import type { Question } from "../../core/state/state.ts";
import { formatTime } from "../../core/time/format.ts";
import type { Chat } from "./chat.ts";
import { findMatter, isAbout, makeOffer } from "./offers.ts";

type Reply = ChatEntries["replies"][number];

const MAX_HOPS = 40;
const BY_MESSAGE = "\n\nSend your choice as a message.";

/** Makes the posts that cryo itself writes in a chat, and records what has been shown. */
export class Presenter {
  readonly #chat: Chat;

  constructor(chat: Chat) {
    this.#chat = chat;
  }

  get nextReply(): Reply | undefined {
    return this.#chat.record.entries.replies[0];
  }

  /**
   * What to post for an outbox message. Its front matter only points at a matter: the text and the buttons come from the
   * state, and only the first message that points at it gets them.
   */
  async present(key: string, post: Post): Promise<Post[]> {
    const posts = await this.#postsFor(key, post);
    const loop = this.#asked(post)?.task;
    if (!loop) return posts;
    // An ordinary post goes to main, and would leave the task waiting.
    const way = `Answer with \`${this.#chat.mark}task send ${loop.slice("task.".length)} TEXT\`.`;
    return posts.map((one) => ({
      ...one,
      subject: `${titleOfLoop(loop)} asks`,
      body: one === posts.at(-1) ? `${one.body.replace(BY_MESSAGE, "")}\n\n${way}` : one.body,
    }));
  }

  async #postsFor(key: string, post: Post): Promise<Post[]> {
    const offer = this.#chat.record.entries.offers.find((one) => one.key === key) ?? (await this.#offerFor(key, post));
    if (!offer) return [post];
    const isWhole = offer.kind !== "question" || this.#asked(post)?.text === post.body;
    // A question may have files, or more text than the state keeps.
    const isNeeded = !isWhole || post.fields.attachments !== undefined;
    const pages = this.#postsOf(offer).map((page) => ({ ...page, answers: post.answers }));
    return [...(isNeeded && offer.pages.length > 0 ? [post] : []), ...pages];
  }

  /** The fields of the post in this chat that a message answers, also by way of a question that was answered by button. */
  answeredBy(post: Post): Post["answers"] {
    const { paths, zone } = this.#chat.chamber;
    let fields: Post["answers"] = post.fields;
    for (let hops = 0; hops < MAX_HOPS && fields?.in_reply_to; hops += 1) {
      const name = basename(fields.in_reply_to);
      fields = readListed(hops % 2 === 0 ? paths.inbox : paths.outbox, { name, archived: false }, zone)?.fields;
      if (fields?.source === this.#chat.name) return fields;
    }
    return undefined;
  }

  postsOfReply({ key, subject, body, answers }: Reply): Post[] {
    const offer = this.#chat.record.entries.offers.find((one) => one.key === key);
    const posts = [this.#post(key, { subject, body }), ...(offer ? this.#postsOf(offer) : [])];
    return posts.map((post) => ({ ...post, answers }));
  }

  partlySent(key: string, parts: number): void {
    this.#chat.record.update({
      replies: this.#chat.record.entries.replies.map((one) => (one.key === key ? { ...one, parts } : one)),
    });
  }

  /** The message or the reply with this key is done with. Unless it `wasShown`, its offer never counts. */
  sent(key: string, wasShown: boolean): void {
    const { offers, replies } = this.#chat.record.entries;
    if (![...offers, ...replies].some((one) => one.key === key)) return;
    this.#chat.record.update({
      offers: offers.flatMap((offer) => (offer.key !== key ? offer : wasShown ? { ...offer, pages: [] } : [])),
      replies: replies.filter((reply) => reply.key !== key),
    });
  }

  async #offerFor(key: string, post: Post): Promise<Offer | null> {
    const { proposal, tool_request, task } = post.fields;
    const asked = this.#asked(post);
    const [kind, id]: [Offer["kind"], string | undefined] = asked?.choices.length
      ? ["question", asked.id]
      : proposal
        ? ["proposal", proposal]
        : task && !asked
          ? ["task", task]
          : ["tool", tool_request];
    if (!id) return null;
    try {
      const matter = await findMatter(this.#chat, kind, id);
      const { offers } = this.#chat.record.entries;
      const isRepeat = offers.some((one) => isAbout(one, matter) && one.sha256 === matter.sha256 && !one.isSpent);
      if (isRepeat && kind !== "question") return null;
      const offer = makeOffer(matter, key, this.#chat.mask);
      this.#chat.record.update({ offers: [...offers, offer] });
      return offer;
    } catch (error) {
      // It is decided, unreadable or too long, and the message goes out as it is.
      if (error instanceof CryoError) return null;
      throw error;
    }
  }

  #asked({ name }: Post): Question | undefined {
    return this.#chat.chamber.state.memory.questions.find(({ file }) => file === name);
  }

  #postsOf({ key, kind, pages, buttons }: Offer): Post[] {
    const posts = pages.map((page) => this.#post(key, page));
    const last = posts.at(-1);
    if (last && this.#chat.takesCommands && this.#chat.hearsPresses())
      last.buttons = buttons.map(({ label, token }) => ({ label, token }));
    // The others end with their commands.
    else if (last && kind === "question") last.body += BY_MESSAGE;
    return posts;
  }

  #post(name: string, page: Page): Post {
    return { name, from: "cryo", timestamp: formatTime(Date.now(), this.#chat.chamber.zone), fields: {}, ...page };
  }
}
