import fc from "fast-check";
import { expect, test } from "vitest";
import { parseProposal } from "../../src/chamber/proposals.ts";
import { forAll, textOf, valueOrRefusal } from "../support/properties.ts";

const words = fc.stringMatching(/^[a-z][a-z ./|$-]{0,20}[a-z]$/).filter((text) => !text.includes("  "));

test("steps and their checks read back, with any line ending, and a code block hides neither", () => {
  const step = fc.record({ title: words, validate: fc.option(words), fence: fc.constantFrom("```", "~~~~") });
  forAll([words, fc.array(step, { minLength: 1 }), fc.constantFrom("\n", "\r\n")], (title, steps, ending) => {
    const lines = steps.flatMap(({ title, validate, fence }) => [
      ...[`## ${title}`, `${fence}sh`, "## no step", "validate: no check", fence],
      validate ? `validate: ${validate}` : "",
    ]);
    const parsed = parseProposal("p1", [`# ${title}`, "validate: not in a step", ...lines].join(ending));
    expect(parsed).toMatchObject({ title, steps: steps.map(({ title, validate }) => ({ title, validate })) });
  });
});

test("any text is refused, or has steps whose every command stands in their text", () => {
  const text = textOf(
    ["## ", "\n## a\n", "# ", "\n", "\r", "```", "~~~", "validate:", "\nvalidate: x", "- ", "`", " "],
    20,
  );
  forAll([text], (input) => {
    const proposal = valueOrRefusal(() => parseProposal("p1", input));
    if (proposal) expect(proposal.title).toMatch(/^.+$/);
    for (const { text, validate } of proposal?.steps ?? [])
      expect(validate === null || /validate:/i.test(text)).toBe(true);
  });
});

test.each([0, 101])("%i steps are refused", (count) => {
  expect(() => parseProposal("p1", "## Step\n".repeat(count))).toThrow(/1 to 100 steps/);
});
