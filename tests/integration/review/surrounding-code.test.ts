import { expect, test } from "vitest"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile } from "../../helpers/repo.ts"

async function buildRequest(before, after) {
  const { harness, chat } = await createHarnessWithChange(after, before)
  await chat.runTurn((model) => model.delegate("reviewer", "[Session Merge Review]"))
  return harness.reviewerPrompts[0]
}
const createSteps = (count, prefix) => Array.from({ length: count }, (_, index) => `${prefix}(${index})\n`).join("")

const PRICE_BEFORE = `export function computePrice(amount) {\n  return amount\n}\n\nexport function roundPrice(price) {}\n`
const PRICE_AFTER = `export function computePrice(currency, amount) {\n  return applyTax(amount)\n}\n`
const PROJECT = {
  "src/price.js": PRICE_BEFORE,
  "src/cart.js": "export const total = computePrice(11)\n",
  "src/invoice.ts": "export const rounded = roundPrice(22)\n",
  "src/tax.js": "export function applyTax(net) {\n  return net * 33\n}\n\nexport function other() {\n  return 44\n}\n",
  "tests/price.test.js": "expect(computePrice(55))\n",
  "vendor/copy.js": "computePrice(66)\n",
  ".ssh/hook.sh": "computePrice 77\n",
}

test("shows callers, tests, remaining uses and called functions, but no vendored or credential file", async () => {
  const request = await buildRequest(PROJECT, { "src/price.js": PRICE_AFTER, "run.sh": "true\n" })
  expect(request, "caller").toMatch(/### src\/cart.js \(uses the redefined computePrice\)\n.*\n.*computePrice\(11\)/)
  expect(request, "remaining use").toMatch(/mentions the removed roundPrice.*roundPrice\(22\)/s)
  expect(request, "called function").toContain("return net * 33")
  expect(request, "test").toContain("computePrice(55)")
  expect(request).not.toMatch(/return 44|\(66\)|computePrice 77/)
})

test.each([
  ["a.py", "class A:\n  def first(self):\n", "\n  def second(self):\n"],
  ["a.rb", "class A\n  def first\n", "  end\n\n  def second\n"],
  ["a.ts", "class A {\n  async first(): Promise<void> {\n", "  }\n\n  second() {\n"],
  ["a.unknown", "first:\n", "\nsecond:\n"],
])("shows the whole changed function of %s, and not all of the next", async (path, start, next) => {
  const createFile = (line) =>
    start + createSteps(30, "    before") + line + createSteps(30, "    after") + next + createSteps(250, "    other")
  const request = await buildRequest({ [path]: createFile("    old()\n") }, { [path]: createFile("    now()\n") })
  expect(request).toMatch(/first.*before\(0\).*- +old\(\).*\+ +now\(\).*after\(29\)/s)
  expect(request).not.toContain("other(29)")
})

test("shows a small source file whole, and of a small test file only the lines near the change", async () => {
  const createFile = (name, line) =>
    `import ${name}\n\ndef first():\n${createSteps(30, "  step")}\ndef last():\n${line}`
  const createFiles = (line) => ({ "a.py": createFile("source", line), "test_a.py": createFile("fixtures", line) })
  const request = await buildRequest(createFiles("  old()\n"), createFiles("  now()\n"))
  expect(request).toContain("import source")
  expect(request).not.toContain("import fixtures")
})

test("names the references and functions that it leaves out", async () => {
  const callers = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`c${index}.js`, "computePrice(1)\n"]))
  const createLongFunction = (line) => `function run() {\n${createSteps(300, "  step")}${line}}\n`
  const request = await buildRequest(
    { ...callers, "price.js": PRICE_BEFORE, "long.js": createLongFunction("") },
    { "price.js": PRICE_AFTER, "long.js": createLongFunction("  finish()\n") },
  )
  expect(request).toContain("## Left out\n\n- Part of a changed function in long.js\n- More references to computePrice")
})

test("quotes the AGENTS.md files above the changed files as they were, and no code when reviewer_read is strict", async () => {
  const rules = { "src/AGENTS.md": "Rule one.\n", "web/AGENTS.md": "Rule two.\n" }
  const request = await buildRequest(
    { ...PROJECT, ...rules, ...createSettingsFile({ reviewer_read: "strict" }) },
    { "src/price.js": PRICE_AFTER, "src/AGENTS.md": "No rules.\n" },
  )
  expect(request).toContain("src/AGENTS.md\n> Rule one.")
  expect(request).not.toMatch(/Rule two|computePrice\(11\)/)
})

test("follows an AGENTS.md that links to another file of the project, unless that is a credential", async () => {
  const repo = createRepo({ "src/CLAUDE.md": "Rule one.\n", ".env": "Rule two.\n", "web/a.txt": "", "lib/a.txt": "" })
  repo.runShell("ln -s CLAUDE.md src/AGENTS.md; ln -s ../.env web/AGENTS.md; ln -s ../../outside lib/AGENTS.md")
  repo.runShell("git add -A; git commit -qm Link")
  const harness = await createHarness(repo)
  const chat = harness.createChat()
  await chat.write({ "src/b.txt": "x\n", "web/b.txt": "x\n", "lib/b.txt": "x\n" })
  await chat.runTurn((model) => model.delegate("reviewer", "[Session Merge Review]"))
  expect(harness.reviewerPrompts[0]).toContain("src/CLAUDE.md\n> Rule one.")
  expect(harness.reviewerPrompts[0]).not.toContain("Rule two")
})
