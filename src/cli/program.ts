import { Command, CommanderError } from "commander"
import { USER_ONLY_SUBCOMMANDS } from "../policy/index.ts"
import {
  AGENT_ENV_VARIABLE,
  CodeforgeError,
  formatMessage,
  joinParagraphs,
  logError,
  readTextIfExists,
  resolvePackagePath,
  toCodeforgeError,
} from "../util/index.ts"
import { runAdrCheck } from "./commands/adr-check.ts"
import { runClean } from "./commands/clean.ts"
import { runDecide } from "./commands/decide.ts"
import { runDiff } from "./commands/diff.ts"
import { runDiscard } from "./commands/discard.ts"
import { runDoctor } from "./commands/doctor.ts"
import { runInstall, runUninstall } from "./commands/install.ts"
import { runLog } from "./commands/log.ts"
import { runPath } from "./commands/path.ts"
import { runRestore } from "./commands/restore.ts"
import { runSessions } from "./commands/sessions.ts"
import { runVerify } from "./commands/verify.ts"
import type { CommandOutput } from "./output.ts"

const EXIT_CODES = { success: 0, findings: 1, usage: 2, failure: 3, userOnly: 4 } as const

const EXIT_CODE_HELP = `
Exit codes:
  0  Success
  1  verify, adr-check, doctor or install found a problem
  2  The arguments are invalid
  3  The command was refused or failed; the message says why
  4  Only the user may run the command, and this is an agent's shell`

const ID_HELP = "An id that `codeforge sessions` shows, or a chat's own; optional if only one session fits"

export interface ProgramResult {
  readonly exitCode: number
  readonly output: CommandOutput
  /** Whether `--json` was given. */
  readonly isJson: boolean
}

/** Adds the subcommands to `program`. The one that runs, in `directory`, passes its result to `setOutput`. */
function addSubcommands(program: Command, directory: string, setOutput: (output: CommandOutput) => void): void {
  function addSubcommand(name: string, summary: string, details?: string): Command {
    const restriction = USER_ONLY_SUBCOMMANDS.has(name) && "Refused in an agent's shell."
    return program
      .command(name)
      .summary(summary)
      .description(joinParagraphs(`${summary}.`, details, restriction))
  }

  addSubcommand(
    "install",
    "Add Codeforge to opencode, then run the doctor",
    "Edits the global config of the opencode on PATH, and keeps its comments.",
  ).action(() => runInstall(directory).then(setOutput))

  addSubcommand(
    "uninstall",
    "Remove Codeforge from opencode's global config",
    "Sessions are kept. `codeforge clean --uninstall` removes them from a repository.",
  ).action(() => runUninstall().then(setOutput))

  addSubcommand(
    "sessions",
    "List unmerged and discarded work, and open decisions",
    "Each session is shown as of its last turn or merge step.",
  ).action(() => runSessions(directory).then(setOutput))

  addSubcommand("diff", "Print a session's change, or a discarded one")
    .argument("[id]", ID_HELP)
    .action((id) => runDiff(directory, id).then(setOutput))

  addSubcommand("path", "Print the path of a session's worktree", "A worktree that was removed is recreated first.")
    .argument("[id]", ID_HELP)
    .action((id) => runPath(directory, id).then(setOutput))

  addSubcommand("discard", "Discard a session's change", "It stays restorable for retention_days.")
    .argument("[id]", ID_HELP)
    .option("--only <paths...>", "Discard only these files and directories")
    .option("--purge", "Delete it permanently; the id may also be that of discarded work")
    .option("--yes", "Confirm --purge")
    .action((id, options) => runDiscard(directory, id, options).then(setOutput))

  addSubcommand(
    "restore",
    "Restore discarded work",
    "It returns to the chat that discarded it. A deleted chat's work becomes a session that any chat can take over.",
  )
    .argument("[id]", ID_HELP)
    .action((id) => runRestore(directory, id).then(setOutput))

  addSubcommand("log", "Print the audit log, with reports, tokens and cost", "Oldest event first.")
    .argument("[id]", "A session's id; by default, every session in the repository")
    .option("--short", "Omit the review reports")
    .action((id, options) => runLog(directory, id, options).then(setOutput))

  addSubcommand(
    "clean",
    "Free disk space, or remove Codeforge's data from this repository",
    "Removes idle and pooled worktrees, and deletes expired discarded work. Unmerged work stays.",
  )
    .option("--uninstall", "Save every change as a branch, then remove what Codeforge stores for this repository")
    .option("--yes", "Confirm --uninstall")
    .action((options) => runClean(directory, options).then(setOutput))

  // Commander has no optional argument before a required one, so a single argument is taken as the answer.
  addSubcommand(
    "decide",
    "Answer a session's open decision",
    "The answer is a number, a keyword or quoted text. The chat acts on it when it next runs. Only /decide, in the chat, can force or discard.",
  )
    .usage("[options] [id] <answer>")
    .arguments("<id-or-answer> [answer]")
    .option("--question <id>", "Refuse the answer unless this question is the open one")
    .action((first, second, { question }) => {
      const target = second === undefined ? { answer: first } : { id: first, answer: second }
      return runDecide(directory, { ...target, questionId: question }).then(setOutput)
    })

  addSubcommand("verify", "Check that a range's commits are what was reviewed", "Unreviewed and altered commits fail.")
    .argument("<range>", "A git revision range, such as origin/main..HEAD")
    .option("--no-forced", "Fail on commits from /merge --force or --dismiss too")
    .option("--allow-empty", "Pass when the range has no commits")
    .action((range, { forced, allowEmpty }) =>
      runVerify(directory, range, { allowForced: forced, allowEmpty }).then(setOutput),
    )

  addSubcommand(
    "adr-check",
    "Check the decision records in docs/adr/",
    "Reads the files as they are on disk. A project with its own convention passes.",
  ).action(() => runAdrCheck(directory).then(setOutput))

  addSubcommand(
    "doctor",
    "Find what would fail silently, and say how to fix it",
    "Starts the opencode on PATH and validates the forge token. It makes no model request.",
  )
    .option("--checks", "Also run the checks, in a fresh worktree and in the checkout, and compare")
    .action((options) => runDoctor(directory, options).then(setOutput))
}

function assertSubcommandAllowed(_program: Command, subcommand: Command): void {
  if (!USER_ONLY_SUBCOMMANDS.has(subcommand.name()) || !process.env[AGENT_ENV_VARIABLE]) return
  const summary = `Refused: only the user may run codeforge ${subcommand.name()}, and this is an agent's shell.`
  throw new CodeforgeError("USER_ONLY_SUBCOMMAND", summary, { hint: "Ask the user to run it in their own terminal." })
}

/** An unset shell variable must not be taken to mean "the only session" or "any question". */
function assertNoEmptyArgument(_program: Command, subcommand: Command): void {
  if ([...subcommand.args, ...Object.values(subcommand.opts()).flat()].includes(""))
    subcommand.error("an argument is empty")
}

/** Creates the program with no subcommands. It throws in place of exiting, and passes help and version to `write`. */
function createProgram(write: (text: string) => void): Command {
  return new Command("codeforge")
    .version(
      JSON.parse(readTextIfExists(resolvePackagePath("package.json")) ?? "{}").version,
      "-v, --version",
      "Print the version",
    )
    .option("--json", "Print the result, or the error, as JSON")
    .helpOption("-h, --help", "Print help")
    .helpCommand("help [command]", "Print help for a command")
    .addHelpText("after", EXIT_CODE_HELP)
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (command) => `${command.name()} ${command.usage()}`.replace(" [options]", ""),
    })
    .configureOutput({ writeOut: write, writeErr: () => {} })
    .exitOverride()
    .hook("preSubcommand", (program, subcommand) => {
      // The refusal takes precedence over a usage error, but not over help.
      if (!program.args.some((word) => word === "--help" || word === "-h")) assertSubcommandAllowed(program, subcommand)
    })
    .hook("preAction", assertSubcommandAllowed)
    .hook("preAction", assertNoEmptyArgument)
}

function createUsageError(error: CommanderError): CodeforgeError {
  // Commander answers a missing command, and `help` for an unknown one, with help and no message.
  const lacksCommand = error.code === "commander.help"
  const isUnknownCommand = lacksCommand || error.code === "commander.unknownCommand"
  const cause = lacksCommand ? "no known command was named" : error.message.replace(/^error: /, "")
  return new CodeforgeError(isUnknownCommand ? "UNKNOWN_COMMAND" : "INVALID_ARGUMENT", `Nothing was done: ${cause}`, {
    hint: "Run `codeforge --help` or `codeforge <command> --help` for usage.",
    cause: error,
  })
}

function createErrorOutput({ code, message, summary, details, hint }: CodeforgeError): CommandOutput {
  return { text: message, json: { error: formatMessage(summary, details, hint), code }, isError: true }
}

async function executeProgram(argv: readonly string[], directory: string): Promise<Omit<ProgramResult, "isJson">> {
  let printedText = ""
  let output: CommandOutput = { text: "", json: {} }
  try {
    const program = createProgram((text) => {
      printedText += text
    })
    addSubcommands(program, directory, (result) => {
      output = result
    })
    await program.parseAsync(argv.length > 0 ? argv : ["--help"], { from: "user" })
    if (output.isError) return { exitCode: EXIT_CODES.failure, output }
    return { exitCode: output.hasFindings ? EXIT_CODES.findings : EXIT_CODES.success, output }
  } catch (error) {
    if (!(error instanceof CommanderError)) {
      const failure = toCodeforgeError(error)
      if (failure !== error) logError("run the codeforge command", error)
      const exitCode = failure.code === "USER_ONLY_SUBCOMMAND" ? EXIT_CODES.userOnly : EXIT_CODES.failure
      return { exitCode, output: createErrorOutput(failure) }
    }
    if (error.exitCode !== 0) return { exitCode: EXIT_CODES.usage, output: createErrorOutput(createUsageError(error)) }
    const text = printedText.trimEnd()
    const json = error.code === "commander.version" ? { version: text } : { help: text }
    return { exitCode: EXIT_CODES.success, output: { text, json } }
  }
}

/** Runs `codeforge` with the arguments `argv` in `directory`. Prints nothing, and never throws. */
export async function runProgram(argv: readonly string[], directory: string): Promise<ProgramResult> {
  // Read here, because commander stops parsing at `--version`.
  const optionWords = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv
  return { ...(await executeProgram(argv, directory)), isJson: optionWords.includes("--json") }
}
