// `npm start -- <repository>` opens opencode there with this working copy loaded. `npm start` alone runs a demo.
import { statSync } from "node:fs"
import { resolve } from "node:path"
import { getErrorMessage } from "../src/util/errors.ts"
import { runDemo } from "./demo.ts"
import { openTerminal } from "./terminal.ts"

async function main([repository, ...opencodeArguments]: string[]): Promise<number> {
  if (repository === undefined) return runDemo()
  // npm runs scripts in the package's directory, and sets INIT_CWD to the caller's.
  const directory = resolve(process.env.INIT_CWD ?? ".", repository)
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory()) return openTerminal(directory, opencodeArguments)
  console.error(`${directory} is not a directory.\nUsage: npm start [-- <repository> [opencode's arguments]]`)
  return 2
}

process.exitCode = await main(process.argv.slice(2)).catch((error) => {
  console.error(getErrorMessage(error))
  return 1
})
