import fc from "fast-check";
import { expect, test } from "vitest";
import { htmlParts } from "../../src/channels/telegram/html.ts";
import { shownText } from "./stand-ins/telegram.ts";

const html = (markdown) => htmlParts("t", markdown).map((part) => part.html.replace("<b>t</b>\n\n", ""));

test.each([
  [
    "# Beans\n**bold *both*** ~~gone~~ `a<b`",
    "<b>Beans</b>\n\n<b>bold <i>both</i></b> <s>gone</s> <code>a&lt;b</code>",
  ],
  ["- one\n  - two\n- three\n\n3. a\n4. b\n\nend", "• one\n   • two\n• three\n\n3. a\n4. b\n\nend"],
  ["> one\n>\n> > two\n\nout", "<blockquote>one\n\ntwo</blockquote>\n\nout"],
  ["```sh\necho <a> && b\n```", '<pre><code class="language-sh">echo &lt;a&gt; &amp;&amp; b</code></pre>'],
  ["| a | b |\n|---|---|\n| 1 | 2 |", "<b>a</b> | <b>b</b>\n1 | 2"],
  ["**in `code`**", "<b>in </b><code>code</code>"],
  [
    "[site](https://example.com/?a=1&b=2) [you](tg://user?id=1)",
    '<a href="https://example.com/?a=1&amp;b=2">site</a> you',
  ],
  [
    '<a href="tg://user?id=1">x</a> @all @owner',
    "&lt;a href=&quot;tg://user?id=1&quot;&gt;x&lt;/a&gt; @\u200ball @owner",
  ],
])("%j is shown as Telegram can show it", (markdown, expected) => {
  expect(html(markdown)).toEqual([expected]);
});

test("a style goes on across a cut, and a flood is cut short", () => {
  const lines = Array.from({ length: 900 }, (_, index) => `if (a < ${index}) 🌱`);
  const parts = html(`\`\`\`\n${lines.join("\n")}\n\`\`\``);
  expect(parts).toEqual(Array(4).fill(expect.stringMatching(/^<pre>[^<]*<\/pre>$/)));
  expect(parts.map(shownText).join("")).toBe(lines.join("\n"));
  expect(html("**word** ".repeat(30_000)).map((part) => part.includes("too long to post"))).toEqual([
    ...Array(24).fill(false),
    true,
  ]);
});

test("any Markdown gives parts that Telegram accepts", () => {
  const pieces = [
    "**",
    "*",
    "`",
    "```\n",
    "~~",
    "> ",
    "- ",
    "1. ",
    "# ",
    "\n",
    "\n\n",
    "[",
    '](https://a.b/"<)',
    "![",
    "<b>",
    "&",
    "|",
    "🌱",
    "x",
    " ",
    "word ".repeat(500),
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" }), (chosen) => {
      for (const part of htmlParts("<t>", chosen.join(""))) {
        expect(shownText(part.html).length).toBeLessThanOrEqual(4096);
        for (const { length } of part.plain) expect(length).toBeLessThanOrEqual(4096);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  [25, 600],
  [150, 10],
  [2, 5000],
])("%i links of %i characters keep their addresses, within what Telegram takes in a message", (count, length) => {
  const addresses = Array.from({ length: count }, (_, index) => `https://a.b/${index}?a&${"x".repeat(length)}`);
  const parts = htmlParts("t", addresses.map((address) => `- **Bed** [link](${address})`).join("\n"));
  for (const { html } of parts) {
    expect((html.match(/<[ab]\b/g) ?? []).length).toBeLessThanOrEqual(100);
    expect((html.match(/href="[^"]*/g) ?? []).join("").length).toBeLessThan(9000);
  }
  const rich = parts.map(({ html }) => html.replaceAll("&amp;", "&")).join("");
  const plain = parts.flatMap((part) => part.plain).join("");
  expect(addresses.filter((address) => !rich.includes(address) || !plain.includes(address))).toEqual([]);
});

test("an address that is not the web's is written out", () => {
  expect(html("[write](mailto:a@b.c) [notes](docs/notes.md)")).toEqual(["write (mailto:a@b.c) notes (docs/notes.md)"]);
});
