import { readFileSync } from "node:fs"
import { globSync } from "tinyglobby"
import { expect, test } from "vitest"
import { sessionStateSchema } from "../../../src/session/state.ts"
import { applyPatches, createChangeReplacementPatch } from "../../../src/session/state-patch.ts"

const INITIAL_STATE = sessionStateSchema.parse({ identity: { id: "1", hostSessionId: "ses_1", checkout: "/project" } })
const TREE = "a".repeat(40)

test("merges the fields of a part, and leaves the original state unchanged", () => {
  const state = applyPatches(INITIAL_STATE, { merge: { stage: "Landing" } }, { merge: { roundsUsed: 2 } })
  expect(state.merge).toEqual({ stage: "Landing", roundsUsed: 2, coderChangedPaths: [] })
  expect(INITIAL_STATE.merge).toEqual({ roundsUsed: 0, coderChangedPaths: [] })
})

test("replaces the revisions as a whole", () => {
  const revisions = { baseTree: TREE, workTree: TREE }
  const state = applyPatches(INITIAL_STATE, { revisions: { ...revisions, headCommit: TREE } }, { revisions })
  expect(state.revisions).toEqual(revisions)
})

test("resetting the change clears its optional fields, but not the running merge's stage", () => {
  const state = applyPatches(INITIAL_STATE, {
    change: { target: "main", planId: "plan-1" },
    conversation: { userPrompts: [{ text: "Do it." }], undoneFromMessageId: "msg_1" },
    review: { findingCount: 3 },
    merge: { stage: "Landing", roundsUsed: 1, pullRequest: { branch: "topic", pushed: [] } },
    question: { id: "q1", text: "Which?", options: [] },
  })
  const patch = createChangeReplacementPatch({ change: { target: "main" }, merge: { stage: "Another merge's" } })
  const expected = applyPatches(INITIAL_STATE, { change: { target: "main" }, merge: { stage: "Landing" } })
  expect(applyPatches(state, patch)).toEqual(expected)
})

/** Returns the top-level keys of each object literal that `source` passes to `session.update`. */
function listPatchedParts(source) {
  return Array.from(source.matchAll(/(?<=(?:session|locked)\.update\(\s*\{)/gi)).flatMap(({ index }) => {
    let depth = 1
    let topLevelText = ""
    for (const character of source.slice(index)) {
      if ("{[(".includes(character)) depth++
      if ("}])".includes(character) && --depth === 0) break
      if (depth === 1) topLevelText += character
    }
    return topLevelText.match(/(?<=(?:^|,)\s*)\w+/g) ?? []
  })
}

test("outside src/session, a module patches only the parts of the state that it owns", () => {
  const paths = globSync(["{src,tools}/**/*.ts", "!src/session/**"])
  const writes = paths.flatMap((path) => {
    const moduleName = path.split("/").slice(0, 2).join("/")
    return listPatchedParts(readFileSync(path, "utf8")).map((part) => `${moduleName} writes ${part}`)
  })
  expect(new Set(writes)).toEqual(
    new Set([
      "src/merge writes landing",
      "src/merge writes merge",
      "src/merge writes question",
      "src/review writes review",
    ]),
  )
})
