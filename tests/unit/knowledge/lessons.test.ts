import { expect, it } from "vitest"
import { parseProjectLessons } from "../../../src/knowledge/lessons.ts"

it("parses only the list items of the Lessons section", () => {
  const markdown =
    "- No\n## lessons\nIntro\n* One\n  wrapped\n\n```sh\n# comment\n- no\n```\n### Part\n1. Two\n\nOutro\n## Next\n- No"
  expect(parseProjectLessons(markdown)).toEqual(["One wrapped", "Two"])
})
