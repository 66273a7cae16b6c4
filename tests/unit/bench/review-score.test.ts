import { expect, test } from "vitest"
import { computeScore, parseJudgement } from "../../../bench/review/score.ts"

test("scores each golden comment once, ignores a style match, and counts only blocking findings as stopped", () => {
  const goldenComments = [
    { comment: "Found and blocked", severity: "High", category: "bug" },
    { comment: "Found", severity: "Critical", category: "security" },
    { comment: "Missed", severity: "Low", category: "bug" },
    { comment: "Unscored", severity: "Low", category: "style" },
  ]
  const issues = [[1], [1], [2], [4], [], [9]].map((matches, index) => ({ ids: [`F${index + 1}`], matches }))
  const judgement = parseJudgement(`Here it is:\n\`\`\`json\n${JSON.stringify({ issues })}\n\`\`\``)
  const output = { text: "", blockingIds: ["F1"], requestCount: 2, inputTokenCount: 10 }
  expect(computeScore([{ goldenComments, output, judgement }])).toEqual({
    recall: 200 / 3,
    precision: 50,
    f1: 400 / 7,
    severeCount: 2,
    blockedSevereCount: 1,
    requestCount: 2,
    inputTokenCount: 10,
  })
})
