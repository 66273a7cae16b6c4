import { AGENT_ENV_VARIABLE, CodeforgeError, PUSH_CHECK_VARIABLE } from "../../util/index.ts"
import { getProgramName, type Invocation } from "../shell/invocation.ts"
import { getValues } from "../shell/mapped-text.ts"
import { ParsedArguments } from "../shell/options.ts"

/** The `codeforge` subcommands that an agent may not run. */
export const USER_ONLY_SUBCOMMANDS: ReadonlySet<string> = new Set([
  "decide",
  "discard",
  "restore",
  "clean",
  "install",
  "uninstall",
])

const USER_ONLY_SLASH_COMMAND = /^\s*\/(merge|undo-merge|apply|discard-session|restore-session|decide|isolate)(\s|$)/
const CODEFORGE_PROGRAM = /^(opencode-)?codeforge(\.js|@.*)?$/
const OPENCODE_PROGRAM = /^opencode(2|-ai)?(@.*)?$/
/** Programs whose first argument names the program to run. */
const LAUNCHER_PROGRAM = /^(node|bun|tsx|npm|pnpm|yarn)$/
const HTTP_CLIENT_PROGRAM = /^(curl|wget|https?|xh)$/
const HOST_COMMAND_ENDPOINT = /\/session\/[^/]+\/command\b/
const SEND_HOST_COMMAND = "send opencode commands such as /merge"

function createUserOnlyError(action: string): CodeforgeError {
  return new CodeforgeError("USER_ONLY_COMMAND", `Refused: only the user may ${action}.`, {
    hint: "Tell the user what you would like done, and why.",
  })
}

/** Throws if setting variable `name` to `value` would make the agent's shell appear to be the user's. */
export function assertAssignmentAllowed(name: string, value: string): void {
  if (name === AGENT_ENV_VARIABLE && value !== "1") {
    throw createUserOnlyError(`change ${AGENT_ENV_VARIABLE}, which marks an agent's shell`)
  }
  if (name === PUSH_CHECK_VARIABLE) throw createUserOnlyError(`set ${PUSH_CHECK_VARIABLE}`)
}

/** Throws if the invocation issues a user-only command through the `codeforge` CLI, opencode's CLI or its HTTP API. */
export function assertNotUserOnly({ program, args, variables }: Invocation): void {
  const isLauncher = LAUNCHER_PROGRAM.test(program)
  const programName = getProgramName(isLauncher ? (args[0]?.value ?? "") : program)
  const options = new ParsedArguments(isLauncher ? args.slice(1) : args, "--log-level --server --dir -C")
  if (options.has("--help")) return
  const [subcommand = ""] = options.operandValues
  const hasArgumentMatching = (pattern: RegExp): boolean => getValues(args).some((value) => pattern.test(value))

  if (CODEFORGE_PROGRAM.test(programName) && USER_ONLY_SUBCOMMANDS.has(subcommand)) {
    throw createUserOnlyError(`run codeforge ${subcommand}`)
  }
  if (OPENCODE_PROGRAM.test(programName)) {
    if (subcommand === "api" || options.has("--command") || hasArgumentMatching(USER_ONLY_SLASH_COMMAND)) {
      throw createUserOnlyError(SEND_HOST_COMMAND)
    }
    if (variables.has("CODEFORGE_ISOLATION")) throw createUserOnlyError("turn isolation off")
  }
  if (HTTP_CLIENT_PROGRAM.test(program) && hasArgumentMatching(HOST_COMMAND_ENDPOINT)) {
    throw createUserOnlyError(SEND_HOST_COMMAND)
  }
}
