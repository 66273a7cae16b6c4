import { expect, it } from "vitest"
import { MAX_OUTPUT_CHARACTERS, truncateOutput } from "../../../src/app/truncate-output.ts"

const FILLER = "line\n".repeat(2000)

it.each([
  ["outside any code block", `\`\`\`\ncode\n\`\`\`\n${FILLER}`, ""],
  ["in a code block", `\`\`\`diff\n${FILLER}`, "```"],
  ["in a nested code block", `\`\`\`\`\n\`\`\`sh\n${FILLER}`, "````"],
  ["after a nested code block", `\`\`\`\`\n\`\`\`sh\nls\n\`\`\`\n${FILLER}`, "````"],
])("appends the matching fence when it truncates %s", (_position, text, expectedFence) => {
  expect(truncateOutput(text, "Hint.").split("\n").at(-2)).toBe(expectedFence)
})

it("does not split a surrogate pair", () => {
  expect(truncateOutput(`a${"😀".repeat(MAX_OUTPUT_CHARACTERS)}`, "Hint.")).not.toMatch(/\p{Cs}/u)
})
