import { renderOutput } from "../../../src/cli/output.ts"
import { runProgram } from "../../../src/cli/program.ts"
import { resolvePackagePath } from "../../../src/util/files.ts"

export const CLI_PATH = resolvePackagePath("bin", "codeforge.js")

/** Runs `codeforge` with `args` in this process, in the directory `path`, with its output going to a pipe. */
export async function runCli({ path }, ...args) {
  const { exitCode, output, isJson } = await runProgram(args, path)
  const text = renderOutput(output, { isJson }).toString()
  return { exitCode, text, json: isJson ? JSON.parse(text) : undefined }
}
