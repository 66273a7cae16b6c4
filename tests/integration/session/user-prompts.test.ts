import { expect, test } from "vitest"
import { createHarness, createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"

test("the reviewer gets redone prompts, and not undone ones", async () => {
  const { harness, chat } = await createHarnessWithChange()
  for (const text of ["Redone.", "Undone."]) await chat.runTurn(undefined, text)
  await harness.codeforge.handleUndo(chat.id, chat.messageIds[1])
  await harness.codeforge.handleUndo(chat.id, chat.messageIds[2])
  await chat.runTurn(undefined, "Instead.")
  await chat.runTurn(undefined, "Undone last.")
  await harness.codeforge.handleUndo(chat.id, chat.messageIds.at(-1))
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts[0]).toContain("> Do the work.\n\n> Redone.\n\n> Instead.\n\n#")
})

test("the reviewer gets the model's replies to text-only turns, and not to turns with edits", async () => {
  const harness = await createHarness()
  const chat = harness.createChat()
  harness.lastReply = "I would add b.txt."
  await chat.runTurn(undefined, "Plan it.")
  harness.lastReply = "It is perfect."
  await chat.runTurn((model) => model.write("b.txt", "new\n"), "Yes.")
  await chat.runTurn(undefined, "Sure?")
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts[0]).toMatch(
    /> Plan it.\n\nThe agent.*\n> I would add b.txt.\n\n.*\n\n> Yes.\n\n> Sure\?\n\n#/,
  )
})

test("the reviewer gets a prompt sent during a merge, and an undone one whose edits were applied", async () => {
  const { harness, chat } = await createHarnessWithChange()
  await chat.runCommand("/apply")
  await harness.codeforge.handleUndo(chat.id, chat.messageIds[0])
  harness.reviewer = async (reviewer) => {
    await chat.runTurn(undefined, "Do not change billing.")
    return submitVerdict("BLOCK")(reviewer)
  }
  await chat.runCommand("/merge")
  await chat.runCommand("/merge")
  expect(harness.reviewerPrompts[1]).toContain("> Do the work.\n\n> Do not change billing.")
})
