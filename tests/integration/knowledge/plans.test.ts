import { expect, it } from "vitest"
import { isPlanId, readPlan, setPlanStatus, writePlan } from "../../../src/knowledge/plans.ts"
import { createTempDirectory } from "../../helpers/repo.ts"

const DRAFT = { title: "Add tax", content: "1. Do it" }

it("assigns distinct ids to plans written in the same second", () => {
  const stateDirectory = createTempDirectory()
  const ids = Array.from({ length: 20 }, () => writePlan(stateDirectory, DRAFT).id)
  expect(new Set(ids.filter(isPlanId)).size).toBe(20)
})

it("reopens a revised plan and keeps its spec", () => {
  const stateDirectory = createTempDirectory()
  const { id } = writePlan(stateDirectory, { ...DRAFT, spec: "tax" })
  setPlanStatus(stateDirectory, id, "discarded")
  writePlan(stateDirectory, { title: "Add VAT", content: "New", planId: id })
  expect(readPlan(stateDirectory, id)).toEqual({ id, title: "Add VAT", content: "New", spec: "tax", status: "open" })
})

it("neither discards nor revises a merged plan", () => {
  const stateDirectory = createTempDirectory()
  const { id } = writePlan(stateDirectory, DRAFT)
  setPlanStatus(stateDirectory, id, "merged")
  setPlanStatus(stateDirectory, id, "discarded")
  expect(() => writePlan(stateDirectory, { ...DRAFT, planId: id })).toThrow(
    expect.objectContaining({ code: "PLAN_ALREADY_MERGED" }),
  )
  expect(readPlan(stateDirectory, id).status).toBe("merged")
})

it("reopens a merged plan, as /undo-merge requires", () => {
  const stateDirectory = createTempDirectory()
  const { id } = writePlan(stateDirectory, DRAFT)
  setPlanStatus(stateDirectory, id, "merged")
  setPlanStatus(stateDirectory, id, "open")
  expect(readPlan(stateDirectory, id).status).toBe("open")
})

it("rejects a malformed or unknown id, and an empty or oversized plan", () => {
  const stateDirectory = createTempDirectory()
  expect(() => readPlan(stateDirectory, "../x")).toThrow(expect.objectContaining({ code: "INVALID_ARGUMENT" }))
  expect(() => readPlan(stateDirectory, "plan-20260101-000000-001")).toThrow(
    expect.objectContaining({ code: "PLAN_NOT_FOUND" }),
  )
  expect(() => writePlan(stateDirectory, { ...DRAFT, content: " " })).toThrow(
    expect.objectContaining({ code: "INVALID_ARGUMENT" }),
  )
  expect(() => writePlan(stateDirectory, { ...DRAFT, content: "x".repeat(200_000) })).toThrow(
    expect.objectContaining({ code: "LIMIT_EXCEEDED", summary: expect.stringContaining("200,000 characters") }),
  )
})
