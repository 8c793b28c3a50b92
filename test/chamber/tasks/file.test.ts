import { expect, test } from "vitest";
import { formatTask, isTaskFile, parseTask } from "../../../src/chamber/tasks/file.ts";
import { openItems } from "../../../src/cli/task-list.ts";

const withHead = (head) => `---\n${head}\n---\n# Add rye\n`;

test.each([
  ["\n\n## Add rye ##\nMore", { id: "a", title: "Add rye", priority: "medium", after: [] }],
  ["<!-- a template -->\nAdd rye\n=======", { title: "Add rye" }],
  ["\u001b[32m# Add rye\u001b[0m", { title: "Add rye" }],
  ["#12 is broken", { title: "#12 is broken" }],
  ["---\nAdd rye\n---\nMore", { title: "Add rye" }],
  [withHead("title: Fix: bug #12"), { title: "Fix: bug #12" }],
  [withHead("title: [UI] Fix it"), { title: "[UI] Fix it" }],
  [withHead("title: >-\n  Long\n  title"), { title: "Long title" }],
  [withHead("title: 'It''s'\nid: 007"), { title: "It's", id: "007" }],
  [withHead("  Priority:High # soon\n  After: t1, T2"), { priority: "high", after: ["t1", "T2"] }],
  [withHead("after:\n- t1\n- 1.10\nassignee: @ada"), { after: ["t1", "1.10"] }],
  [withHead('after: [t-1,"t2", 007]\ndependencies: [a b]'), { after: ["t-1", "t2", "007", "a b"] }],
  [withHead("dependencies:\n\t- t1\nafter: [\n  t2\n]"), { after: ["t2", "t1"] }],
  [withHead("after:\ndependencies: []\npriority:"), { after: [], priority: "medium" }],
  [withHead('status: "Done"'), { isDone: true }],
  [withHead("status: not done"), { isDone: false }],
])("%j is read as %j", (text, expected) => {
  expect(parseTask("a.md", text)).toMatchObject({ problem: null, ...expected });
});

test.each([
  ["", /is empty/],
  ["---\nid: a\nafter: [t", /not closed off/],
  ["after: t1\n\nAdd rye", /not closed off/],
  [withHead("after: [t1"), /"after" that is not YAML/],
  [withHead("priority: urgent"), /"urgent". Write high/],
  ["A\0d\0d\0", /not plain text/],
])("%j is refused with its cause", (text, problem) => {
  expect(parseTask("a.md", text).problem).toMatch(problem);
});

test.each(["---\nstatus: done\n---\nAdd rye", "priority: high", "Plain"])("the text %j stays text", (text) => {
  for (const after of [[], ["a: b", "#1"]]) {
    const read = parseTask("a.md", formatTask(text, { after, priority: null }));
    expect(read).toMatchObject({ text, after, isDone: false, priority: "medium", problem: null });
  }
});

test("a README is no task, but a task may be about one", () => {
  expect(["README.md", "readme.de.md", "readme-typo.md", ".#a.md"].filter(isTaskFile)).toEqual(["readme-typo.md"]);
});

const itemsOf = (text) => openItems(text, "TODO.md").items;

test.each([
  ["- [ ] A\n- [x] B\n* [ ] C\n  wraps\n  - [ ] a step", ["A", "C wraps"]],
  ["1. A\n2) B\n   - a step\n- ~~C~~\n## Done\n### May\n- D\n## Later\n- E", ["A", "B", "E"]],
  ["-[ ] A\n[ ] B\n- [] C\n-\u00a0[X] D", ["A", "B", "C"]],
  ["    • A\n    • [B](b.md)", ["A", "[B](b.md)"]],
  ["---\ntags:\n- x\n---\n- Group\n  - [ ] A\n```\n- [ ] B\n```\n<!--\n- [ ] C\n-->\n- [ ]", ["A"]],
  ["\u001b[32m- [ ] A\u001b[0m\n- [ ] B\0", ["A", "B"]],
  ["## API\n- Add tests\n## CLI\n- Add tests", ["Add tests", "Add tests"]],
])("the open items of %j are %j", (text, titles) => {
  expect(itemsOf(text).map((item) => item.text.split("\n")[0])).toEqual(titles);
});

test("an item keeps its id when it moves or gains details, and shares it with no other", () => {
  const [plus, sharp] = itemsOf("- Add C++\n- Add C#").map(({ id }) => id);
  const moved = itemsOf("# Now\n- [ ] Add C#\n  - soon\n- [ ] Add C++");
  expect(plus).not.toBe(sharp);
  expect(moved.map(({ id }) => id)).toEqual([sharp, plus]);
  expect(moved[0].text).toBe("Add C#\n\n- soon\n\n(From TODO.md, under: Now)");
});

test("what a list leaves out is said", () => {
  expect(openItems("- [ ] A\n- B", "TODO.md").warnings).toEqual([expect.stringContaining("line 2: B")]);
  expect(() => itemsOf("Only prose.")).toThrow("has no list");
});
