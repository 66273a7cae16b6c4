import { getErrorCode } from "../util/index.ts"
import { renderOutput } from "./output.ts"
import { showInPager } from "./pager.ts"
import { runProgram } from "./program.ts"

const { exitCode, output, isJson } = await runProgram(process.argv.slice(2), process.cwd())
const stream = output.isError && !isJson ? process.stderr : process.stdout
process.exitCode = exitCode
// A reader such as `head` may close the pipe early.
stream.on("error", (error) => {
  if (getErrorCode(error) !== "EPIPE") throw error
})
const isTerminal = stream.isTTY === true
const hasColor = isTerminal && !process.env.NO_COLOR && process.env.TERM !== "dumb"
const settings = isTerminal && !isJson ? await output.getTerminalSettings?.() : undefined
const content = renderOutput({ ...output, ...settings }, { isJson, isTerminal, hasColor, columnCount: stream.columns })
const isPaged = settings?.pager && content.length > 0 && showInPager(settings.pager, content)
if (!isPaged) stream.write(content)
