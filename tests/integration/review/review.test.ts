import { expect, test } from "vitest"
import { createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"

test("records only the first of two concurrent verdicts", async () => {
  const { harness, chat, repo } = await createHarnessWithChange()
  harness.reviewer = (reviewer) => Promise.all([submitVerdict("BLOCK")(reviewer), submitVerdict("APPROVE")(reviewer)])
  expect((await chat.runCommand("/merge")).status).toBe("awaiting")
  expect(repo.countCommits()).toBe(1)
})

test("stores one record when a review is finalized twice concurrently", async () => {
  const { harness, chat } = await createHarnessWithChange()
  await chat.runTurn((model) =>
    model.delegate("reviewer", "[Session Merge Review]", async ({ id }) => {
      const review = harness.codeforge.reviewCoordinator.getReview(id)
      await review.recordSubmission(0, { verdict: "BLOCK", notes: "No." })
      await Promise.all([review.finalize(), review.finalize()])
    }),
  )
  expect(chat.session.state.review.records).toHaveLength(1)
})
