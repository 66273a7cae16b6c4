import { expect, it } from "vitest"
import { tokenizeText } from "../../../src/knowledge/tokenize.ts"

it.each([
  ["cache", "caching"],
  ["entry", "entries"],
  ["migrate", "migrations"],
  ["deploy", "deployment"],
])("gives %j and %j the same term", (word, inflection) => {
  expect(tokenizeText(inflection)).toEqual(tokenizeText(word))
})

it("adds the parts of a camel-case word, and drops stop words", () => {
  expect(tokenizeText("the getURL")).toEqual(["geturl", "get", "url"])
})
