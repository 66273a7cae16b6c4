// A demo in the real opencode: an isolated edit, a review that asks for a fix, the fix, and the merge.
import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { styleText } from "node:util"
import { HOST_VERSIONS } from "../tests/helpers/hosts/binary.ts"
import { HostHarness } from "../tests/helpers/hosts/harness.ts"
import { createVerdictCall } from "../tests/helpers/hosts/model-script.ts"

const CART = `export function total(prices) {
  return prices.reduce((sum, price) => sum + price, 0)
}
`
const CART_TEST = `import assert from "node:assert"
import { total } from "./cart.js"

assert.equal(total([40, 60]), 100)
`
const FILES = {
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node cart.test.js" } }),
  "cart.js": CART,
  "cart.test.js": CART_TEST,
  "NOTES.md": "# Notes\n",
}

const REQUEST = "Add a percentage discount to the cart."
const DRAFT = "  return total(prices) * (1 - percent / 100)\n"
const RANGE_CHECK = '  if (percent < 0 || percent > 100) throw new RangeError("percent must be from 0 to 100")\n'
const FINDING = {
  path: "cart.js",
  line: 6,
  severity: "major",
  message: "A discount above 100% makes the total negative.",
  suggestion: "Refuse a percentage outside 0 to 100.",
}

function printHeading(text: string): void {
  console.log(`\n${styleText("bold", text)}`)
}

function printIndented(text: string): void {
  console.log(text.trimEnd().replace(/^(?=.)/gm, "   "))
}

function createDemoRepository(harness: HostHarness) {
  const path = join(harness.home, "shop")
  const runGit = (...args: string[]) => execFileSync("git", args, { cwd: path, env: harness.env, encoding: "utf8" })
  mkdirSync(path)
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(path, name), content)
  runGit("init", "--quiet", "--initial-branch=main")
  runGit("add", ".")
  runGit("commit", "--quiet", "--message=Initial commit")
  writeFileSync(join(path, "NOTES.md"), "# Notes\n\nAn uncommitted draft.\n")
  return {
    path,
    runGit,
    printGitCommand: (...args: string[]) => printIndented(`$ git ${args.join(" ")}\n${runGit(...args)}`),
  }
}

function scriptSubagents({ script, tools }: HostHarness): void {
  script.reviewer = ({ round }) => {
    if (round > 0) {
      printIndented("Round 2  The checks pass again, and the reviewer approves.")
      return [
        createVerdictCall("APPROVE", {
          notes: "The range is checked now.",
          commitMessage: "Add a percentage discount",
        }),
      ]
    }
    printIndented(
      `Round 1  The checks pass. The reviewer asks for a fix:\n         ${FINDING.path}:${FINDING.line}  ${FINDING.message}`,
    )
    return [createVerdictCall("REQUEST_CHANGES", { notes: "One case is not handled.", findings: [FINDING] })]
  }
  script.coder = () => {
    printIndented("         The coder fixes it, in the same worktree.")
    return [tools.edit("cart.js", DRAFT, RANGE_CHECK + DRAFT), "The percentage is now checked."]
  }
}

/** Runs the demo's steps, and returns whether the change was merged. */
async function runScenario(harness: HostHarness): Promise<boolean> {
  const repo = createDemoRepository(harness)
  const session = await harness.openSession(repo.path)
  scriptSubagents(harness)

  printHeading(`1. You ask: "${REQUEST}"`)
  await session.sendPrompt(REQUEST, [
    harness.tools.write("cart.js", `${CART}\nexport function discounted(prices, percent) {\n${DRAFT}}\n`),
  ])
  printIndented("The agent edits cart.js. Your checkout shows only your own unfinished notes:\n")
  repo.printGitCommand("status", "--short")

  printHeading("2. You type /session-diff, and find the change in the chat's own worktree")
  printIndented((await session.runCommand("/session-diff")).replace(/^.*\n/, ""))

  printHeading("3. You type /merge")
  await session.runCommand("/merge")
  printHeading("4. opencode replies")
  printIndented((await harness.client.readTranscript(session)).at(-1) ?? "")

  printHeading("5. Your branch has one new commit, and your notes are as you left them")
  repo.printGitCommand("show", "--format=%B")
  console.log()
  repo.printGitCommand("status", "--short")
  return repo.runGit("rev-list", "--count", "main").trim() === "2"
}

/** Runs the demo in a temporary repository, and returns the exit code. */
export async function runDemo(): Promise<number> {
  console.log(
    `Codeforge in the real opencode ${HOST_VERSIONS[1]} (the first run downloads it), in a temporary repository.`,
  )
  console.log("The model is scripted, so no key is needed. The worktree, the checks and the merge are real.")
  const harness = await HostHarness.start({ generation: 1 })
  const isMerged = await runScenario(harness).finally(() => harness.stop())
  printHeading(isMerged ? "Now with your own model and code: npm start -- <repository>" : "The merge did not land.")
  return isMerged ? 0 : 1
}
