import { basename } from "node:path"
import { createNameSet, type Invocation } from "./invocation.ts"
import { getValues, type MappedText } from "./mapped-text.ts"
import { ParsedArguments } from "./options.ts"
import { predictFindResults } from "./wrappers.ts"

/** Programs that modify no file other than those that their arguments name. */
const FULLY_ANALYZED_PROGRAMS = createNameSet(`
  : [ ag base64 basename bat break cat cksum cmp column comm command continue cut date df diff dirname du echo egrep
  exit expr false fgrep file find fold grep head hexdump hostname id jq less ls md5sum mktemp more nl od paste printenv
  printf ps pwd readlink realpath return rev rg sed seq set sha1sum sha256sum shasum sleep sort stat strings tac tail
  test tr tree true type uname uniq wait wc which whoami xxd
  > chgrp chmod chown cp dd install mkdir mv rm rmdir shred tee touch truncate unlink`)
/** Programs that may have other effects, but write to the working directory only if their arguments say so. */
const PARTLY_ANALYZED_PROGRAMS = createNameSet("awk gawk curl gh glab tea tar unzip rsync ln")

/** The file system changes of one invocation. Paths are as written, and may be relative or partly unknown. */
export interface FileEffects {
  /** Paths that are opened for writing, following symlinks. */
  readonly written: readonly string[]
  /** Paths that are deleted recursively. For a symlink, only the link is deleted. */
  readonly removed: readonly string[]
  /** The program changes nothing besides `written` and `removed`. */
  readonly isComplete: boolean
  /** The program is not known, so it is assumed to write to its working directory. */
  readonly mayWriteWorkingDirectory: boolean
}

/** Returns the values of the options in `names`, all of which take a value. */
function getOptionValues(args: readonly MappedText[], names: string): string[] {
  return new ParsedArguments(args, names).getValues(names)
}

/** Parses the arguments of `cp`, `mv`, `ln`, `install` or `rsync`. */
function parseCopyCommand({ program, args }: Invocation): { sources: string[]; destinations: string[] } {
  const valueOptions = program === "rsync" ? "-e --exclude --include" : "-t --target-directory -S -m -o -g"
  const options = new ParsedArguments(args, valueOptions)
  const operands = options.operandValues
  if (program === "install" && options.has("-d")) return { sources: [], destinations: operands }
  const defaultDirectory = program === "ln" && operands.length === 1 ? "." : undefined
  const targetDirectory = options.getValues("-t --target-directory")[0] ?? defaultDirectory
  const destination = targetDirectory ?? operands.at(-1)
  if (destination === undefined) return { sources: [], destinations: [] }
  const sources = targetDirectory ? operands : operands.slice(0, -1)
  // The destination may be a file or a directory, so both results are listed.
  return { sources, destinations: [destination, ...sources.map((source) => `${destination}/${basename(source)}`)] }
}

/** Returns the files that `sed -i` or `perl -i` edits. */
function getInPlaceEditPaths(args: readonly MappedText[]): string[] {
  const scriptOptions = "-e --expression -f --file"
  const options = new ParsedArguments(args, scriptOptions)
  if (!options.has("-i --in-place")) return []
  // BSD sed takes an empty backup suffix as a separate argument.
  const operands = options.operandValues.filter(Boolean)
  return options.has(scriptOptions) ? operands : operands.slice(1)
}

function getTarOutputPaths(args: readonly MappedText[]): string[] {
  const options = new ParsedArguments(args, "-C --directory -f --file")
  const isExtracting = options.has("-x --extract") || /^[a-z]*x/.test(args[0]?.value ?? "")
  if (isExtracting) return [options.getValues("-C --directory").at(-1) ?? "."]
  return options.has("-c --create") ? options.getValues("-f --file") : []
}

function getWrittenPaths(invocation: Invocation): string[] {
  const { program, args } = invocation
  switch (program) {
    case ">":
      return getValues(args)
    case "tee":
    case "mkdir":
    case "shred":
    case "chmod":
    case "chown":
    case "chgrp":
      return new ParsedArguments(args).operandValues
    case "touch":
    case "truncate":
      return new ParsedArguments(args, "-r --reference -s -d -t").operandValues
    case "cp":
    case "mv":
    case "ln":
    case "install":
    case "rsync":
      return parseCopyCommand(invocation).destinations
    case "sed":
    case "perl":
      return getInPlaceEditPaths(args)
    case "dd":
      return getValues(args).flatMap((word) => (word.startsWith("of=") ? [word.slice("of=".length)] : []))
    case "find":
      return getValues(args).includes("-delete") ? predictFindResults(args) : []
    case "tar":
      return getTarOutputPaths(args)
    case "unzip":
      return new ParsedArguments(args).has("-l -p -t") ? [] : [getOptionValues(args, "-d").at(-1) ?? "."]
    case "curl":
    case "sort":
      return getOptionValues(args, "-o --output --output-dir")
    case "wget":
      return getOptionValues(args, "-O --output-document -P --directory-prefix")
    case "patch":
      return [...new ParsedArguments(args, "-i -p -d").operandValues.slice(0, 1), ...getOptionValues(args, "-d")]
    default:
      return []
  }
}

function getRemovedPaths(invocation: Invocation): string[] {
  switch (invocation.program) {
    case "rm":
    case "rmdir":
    case "unlink":
    case "trash":
    case "rimraf":
      return new ParsedArguments(invocation.args).operandValues
    case "mv":
      return parseCopyCommand(invocation).sources
    default:
      return []
  }
}

/** Determines from its program name and arguments which files `invocation` modifies. */
export function getFileEffects(invocation: Invocation): FileEffects {
  const isComplete = FULLY_ANALYZED_PROGRAMS.has(invocation.program)
  return {
    written: getWrittenPaths(invocation),
    removed: getRemovedPaths(invocation),
    isComplete,
    mayWriteWorkingDirectory: !isComplete && !PARTLY_ANALYZED_PROGRAMS.has(invocation.program),
  }
}
