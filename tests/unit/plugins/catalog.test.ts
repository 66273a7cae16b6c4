import { expect, test } from "vitest"
import { loadAgents, loadCommands } from "../../../plugins/shared/catalog.ts"
import { SLASH_COMMANDS } from "../../../src/app/slash-commands.ts"
import { ROLES } from "../../../src/policy/roles.ts"

const NON_EMPTY_TEXT = expect.stringMatching(/\S/)

test("loads one agent per role, each with a description, a mode and a prompt", () => {
  const expected = Object.keys(ROLES)
    .sort()
    .map((name) => ({
      name,
      description: NON_EMPTY_TEXT,
      mode: name === "codeforge" ? "primary" : "subagent",
      prompt: NON_EMPTY_TEXT,
    }))
  expect(loadAgents()).toEqual(expected)
})

test("loads one entry per slash command, with the front matter removed from its prompt", () => {
  const expected = Object.keys(SLASH_COMMANDS)
    .sort()
    .map((name) => ({ name, description: NON_EMPTY_TEXT, prompt: expect.not.stringContaining("description:") }))
  expect(loadCommands()).toEqual(expected)
})
