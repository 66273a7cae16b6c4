import { symlinkSync } from "node:fs"
import { basename } from "node:path"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { MAX_CHANGED_PATH_COUNT, MAX_COMMAND_COUNT, MAX_COMMAND_LENGTH } from "../../../src/policy/shell/limits.ts"
import { CodeforgeError } from "../../../src/util/errors.ts"
import { ALLOWED_COMMANDS, DENIED_COMMANDS } from "../../helpers/policy/command-table.ts"
import { createPolicyFixture } from "../../helpers/policy/fixture.ts"
import { createRepo } from "../../helpers/repo.ts"

const { repo, worktree, otherWorktree, context, evaluateCommand } = createPolicyFixture()
symlinkSync(repo.path, worktree.resolvePath("to-checkout"))

/** The values of the placeholders that command-table.ts describes. */
const PLACEHOLDER_VALUES = {
  C: repo.path,
  W: worktree.path,
  O: otherWorktree.path,
  U: createRepo().path,
  N: basename(repo.path),
}
const fillPlaceholders = (command) => command.replace(/%([CWOUN])/g, (_, name) => PLACEHOLDER_VALUES[name])
const quoteWord = (text) => `'${text.replaceAll("'", "'\\''")}'`

test.each(ALLOWED_COMMANDS)("allows %j, and rewrites it idempotently", async (command) => {
  const { call } = await evaluateCommand(fillPlaceholders(command))
  expect(call.workdir).toBe(worktree.path)
  expect((await evaluateCommand(call.command)).call).toEqual(call)
})

test.each(DENIED_COMMANDS)("denies %j with %s", async (command, code) => {
  await expect(evaluateCommand(fillPlaceholders(command))).rejects.toMatchObject({ code })
})

test.each([
  ["ls src | wc -l > count.txt", false, false],
  ["git status && git diff", false, false],
  ["mkdir x && cp a.txt x", false, false],
  ["npm test", true, false],
  ["sh script.sh", true, false],
  ['rm "$FILE"', true, false],
  ["$TOOL run", true, false],
  ["git commit -m x", true, false],
  ["git reset --hard", true, true],
  ["sh -c 'git clean -fd'", true, true],
  ["git stash", true, true],
  ["git some-alias", true, true],
  ["git checkout -b topic", true, false],
  ["git stash list", false, false],
  ["gh pr checkout 7", true, true],
])("%j has hasUnknownEffects=%s and mayOverwriteFiles=%s", async (command, hasUnknownEffects, mayOverwriteFiles) => {
  expect(await evaluateCommand(command)).toMatchObject({ hasUnknownEffects, mayOverwriteFiles })
})

test.each([
  (callee, caller) => `log() { echo "$1"; }; clean() { log ${callee}; rm -r "$1"; }; clean ${caller}`,
  (callee, caller) => `log() { local path=${callee}; }; path=${caller}; log; rm -r "$path"`,
])("restores the caller's parameters and variables when a function returns (%#)", async (createCommand) => {
  await expect(evaluateCommand(createCommand(otherWorktree.path, "dist"))).resolves.toBeDefined()
  await expect(evaluateCommand(createCommand("dist", otherWorktree.path))).rejects.toMatchObject({
    code: "OTHER_SESSION_PROTECTED",
  })
})

test("describes the protected branch without a name if the change has no target", async () => {
  const session = { ...context.session, target: undefined }
  await expect(evaluateCommand("gh repo sync", { session })).rejects.toThrow("could move the target branch,")
})

describe("with isolation off", () => {
  const evaluateWithoutSession = (command) => evaluateCommand(fillPlaceholders(command), { session: undefined })

  test.each(["git commit -am x && git push origin main", "echo x > %C/a.txt", "git stash", "gh pr merge 1"])(
    "allows %j unchanged in the checkout",
    async (command) => {
      const { call } = await evaluateWithoutSession(command)
      expect(call).toMatchObject({ command: fillPlaceholders(command), workdir: repo.path })
    },
  )

  test.each([
    ["rm -r .git/codeforge", "STATE_PROTECTED"],
    ["touch %O/x", "OTHER_SESSION_PROTECTED"],
    ["git -C %O reset --hard", "OTHER_SESSION_PROTECTED"],
    ["codeforge clean", "USER_ONLY_COMMAND"],
  ])("still denies %j with %s", async (command, code) => {
    await expect(evaluateWithoutSession(command)).rejects.toMatchObject({ code })
  })
})

test.each([
  ["characters", `echo ${"x".repeat(MAX_COMMAND_LENGTH)}`],
  ["commands", "true;".repeat(MAX_COMMAND_COUNT + 1)],
  ["nesting", `${"( ".repeat(5000)}true${" )".repeat(5000)}`],
  ["nesting", `${"env ".repeat(5000)}true`],
  ["characters, once expanded", `echo ${"a ".repeat(5000)}| xargs -I{} echo ${"b ".repeat(5000)}`],
  [
    "paths to write or remove",
    `rm ${Array.from({ length: MAX_CHANGED_PATH_COUNT + 1 }, (_, index) => index).join(" ")}`,
  ],
  ["characters, once expanded", `A=xx;${"A=$A$A;".repeat(60)}`],
])("denies a command that exceeds the limit on %s", async (limitName, command) => {
  await expect(evaluateCommand(command)).rejects.toMatchObject({
    code: "LIMIT_EXCEEDED",
    summary: expect.stringContaining(limitName),
  })
})

test("allows deeply nested loops without exceeding the analysis budget", async () => {
  const command = `${"for a in 1 2 3 4 5 6 7 8 9; do ".repeat(8)}true${"; done".repeat(8)}`
  expect((await evaluateCommand(command)).call.command).toBe(command)
})

describe("properties", () => {
  const seed = 20_240_607
  const WORDS =
    "git push branch stash checkout -f main sh -c eval env xargs find -exec cd rm echo cat for in do done if then fi"
  const SYMBOLS =
    "%C %C/a.txt %W %O ~ $HOME $X $@ X= .. {} {a,b} * __proto__ constructor << <<< END > 2>&1 | && || ; & ( ) { } $( ` $(( )) [[ ]]"
  const TOKENS = [...WORDS.split(" "), ...SYMBOLS.split(" "), "'", '"', "\\", "\n", "\0", "$'", "${", "f()", "\uE000"]
  const arbitraryToken = fc.oneof(
    { weight: 9, arbitrary: fc.constantFrom(...TOKENS) },
    { weight: 1, arbitrary: fc.string() },
  )
  const arbitraryCommand = fc
    .array(fc.tuple(arbitraryToken, fc.constantFrom(" ", " ", "")), { maxLength: 12 })
    .map((tokens) => fillPlaceholders(tokens.flat().join("")))

  test("any text is either denied or rewritten idempotently", async () => {
    const property = fc.asyncProperty(arbitraryCommand, async (command) => {
      const decision = await evaluateCommand(command).catch((error) => {
        if (!(error instanceof CodeforgeError)) throw error
      })
      if (decision) expect(await evaluateCommand(decision.call.command)).toEqual(decision)
    })
    await fc.assert(property, { seed, numRuns: 2000 })
  })

  const arbitraryWrappers = fc.array(
    fc.constantFrom(
      (command) => `sh -c ${quoteWord(command)}`,
      (command) => `sudo env A=1 timeout 5 bash -ec ${quoteWord(command)}`,
      (command) => `eval ${quoteWord(command)}`,
      (command) => `echo ${quoteWord(command)} | bash`,
      (command) => `ls && {\n${command}\n}`,
      (command) => `(\n${command}\n) 2>&1 | cat`,
      (command) => `if true; then\n${command}\nfi`,
      (command) => `out=$(\n${command}\n)`,
      (command) => `for n in 1; do\n${command}\ndone`,
    ),
    { minLength: 1, maxLength: 3 },
  )
  const wrapCommand = (command, wrappers) => wrappers.reduce((inner, wrap) => wrap(inner), fillPlaceholders(command))

  test("a denied command is denied with the same code inside any wrappers", async () => {
    const arbitraryDenial = fc.constantFrom(...DENIED_COMMANDS)
    const property = fc.asyncProperty(arbitraryDenial, arbitraryWrappers, async ([command, code], wrappers) => {
      await expect(evaluateCommand(wrapCommand(command, wrappers))).rejects.toMatchObject({ code })
    })
    await fc.assert(property, { seed, numRuns: 400 })
  })

  test("a checkout path is rewritten inside any wrappers", async () => {
    const property = fc.asyncProperty(arbitraryWrappers, async (wrappers) => {
      const { call } = await evaluateCommand(wrapCommand("touch %C/x", wrappers))
      expect(call.command).toBe(wrapCommand("touch %W/x", wrappers))
    })
    await fc.assert(property, { seed, numRuns: 200 })
  })
})
