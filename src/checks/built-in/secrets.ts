import { posix } from "node:path"
import { rules as presetRules } from "@secretlint/secretlint-rule-preset-recommend"
import { type DiffLine, type FileDiff, parseDiffLines } from "../../git/index.ts"
import { getPaths } from "../../util/index.ts"

/** The location and kind of a secret. It omits the value, because it goes into prompts, logs and pull requests. */
export interface Secret {
  readonly path: string
  readonly line: number
  readonly kind: string
}

type Rule = (typeof presetRules)[number]
type RuleContext = Parameters<Rule["create"]>[0]
type Source = Parameters<NonNullable<ReturnType<Rule["create"]>["file"]>>[0]
type SecretWithValue = Secret & { readonly value: string }

const DISABLE_COMMENTS_RULE_ID = "@secretlint/secretlint-rule-filter-comments"
/** A `secretlint-disable` comment must not hide a secret. */
const RULES = presetRules.filter(({ meta }) => meta.id !== DISABLE_COMMENTS_RULE_ID)
const RULE_OPTIONS = {
  enableIDScanRule: true,
  allows: [
    // AWS ids that name a role, a user or an account are public; only AKIA and ASIA name keys.
    "/^A(?!KIA|SIA)[A-Z0-9]{19}$/",
    `/^["']?(aws_?)?account/i`,
    // URLs from examples and development set-ups: a local or reserved host, or a placeholder password.
    String.raw`/@(localhost|127\.0\.0\.1|example\.(com|org|net))(?![\w.-])/`,
    String.raw`/:\/\/(\w+):(\1|pass)@/`,
  ],
}

/** A long file is scanned in windows, which overlap by enough lines to hold a key that starts in one. */
const WINDOW_LINES = 2000
const WINDOW_OVERLAP_LINES = 200

const ENV_FILE = /^\.env(\.|$)/i
const ENV_TEMPLATE_FILE = /\.(example|sample|template|tmpl|tpl|dist|defaults?|schema|test|testing)(\.|$)/i
const ASSIGNMENT = /^\s*(export\s+)?\w+\s*=\s*["']?[^\s"'#]/
const KEY_STORE_FILE = /^id_(rsa|dsa|ecdsa|ed25519)$|\.(p12|pfx|ppk)$/i
const PEM_FILE = /\.(pem|key|p8)$/i
const PEM_KEY = /^\s*-----BEGIN [A-Z ]{0,20}PRIVATE KEY/

/** Returns the secrets that `diffs` add. A secret that was only moved, or was already there, is not reported. */
export async function findSecrets(diffs: readonly FileDiff[]): Promise<Secret[]> {
  const deletedBlobs = new Set(diffs.flatMap(({ entry }) => (entry.after ? [] : [entry.before?.oid])))
  const newFiles = diffs.filter(({ entry }) => !entry.before && !deletedBlobs.has(entry.after?.oid))
  const files = newFiles.flatMap((diff) => detectSecretFile(diff) ?? [])
  const reportedPaths = new Set(files.map(({ path }) => path))

  const unreported = diffs.filter(({ entry, added }) => added > 0 && !reportedPaths.has(entry.path))
  const addedSecrets = await scanDiffs(unreported, "added")
  const removedSecrets = addedSecrets.length > 0 ? await scanDiffs(diffs, "removed") : []
  const removedValues = new Set(removedSecrets.map(({ value }) => value))
  const newSecrets = addedSecrets.filter(({ value }) => !removedValues.has(value))
  return [...files, ...newSecrets.map(({ path, line, kind }) => ({ path, line, kind }))]
}

/** Returns the path of each of `diffs` that shows a secret, on an added, a removed or a context line. */
export async function listPathsWithSecrets(diffs: readonly FileDiff[]): Promise<string[]> {
  const files = diffs.flatMap((diff) => detectSecretFile(diff) ?? [])
  const secrets = [...files, ...(await scanDiffs(diffs, "added")), ...(await scanDiffs(diffs, "removed"))]
  return [...new Set(getPaths(secrets))]
}

/** Whether any rule finds a secret in `text`, which is part of the file `path`. */
export async function containsSecret(path: string, text: string): Promise<boolean> {
  return (await runRules(path, text)).length > 0
}

/** Detects, by its name, a credential file that the rules would miss, such as an encrypted key. */
function detectSecretFile({ entry: { path }, hunks }: FileDiff): Secret | undefined {
  const name = posix.basename(path)
  const findFirstMatch = (pattern: RegExp, kind: string): Secret | undefined => {
    for (const { text, line } of parseDiffLines(hunks)) if (pattern.test(text)) return { path, line, kind }
    return undefined
  }
  if (KEY_STORE_FILE.test(name)) return { path, line: 1, kind: "private key file" }
  if (PEM_FILE.test(name)) return findFirstMatch(PEM_KEY, "private key file")
  return ENV_FILE.test(name) && !ENV_TEMPLATE_FILE.test(name) ? findFirstMatch(ASSIGNMENT, ".env file") : undefined
}

/** Splits the `side` and context lines of `hunks` into overlapping windows. */
function* splitIntoWindows(hunks: string, side: DiffLine["kind"]): Generator<DiffLine[]> {
  let lines: DiffLine[] = []
  for (const line of parseDiffLines(hunks)) {
    if (line.kind === side || line.kind === "context") lines.push(line)
    if (lines.length < WINDOW_LINES + WINDOW_OVERLAP_LINES) continue
    yield lines
    lines = lines.slice(WINDOW_LINES)
  }
  yield lines
  if (lines.length > WINDOW_LINES) yield lines.slice(WINDOW_LINES)
}

/** Scans one side of each diff with its context, since a key spans lines. */
async function scanDiffs(diffs: readonly FileDiff[], side: "added" | "removed"): Promise<SecretWithValue[]> {
  const matches: SecretWithValue[] = []
  for (const { entry, hunks } of diffs) {
    for (const lines of splitIntoWindows(hunks, side)) {
      const ruleMatches = await runRules(entry.path, lines.map(({ text }) => text).join("\n"))
      let index = -1
      let lineEndOffset = 0
      for (const { offset, kind, value } of ruleMatches.sort((a, b) => a.offset - b.offset)) {
        while (lineEndOffset <= offset) {
          index++
          lineEndOffset += (lines[index]?.text.length ?? 0) + 1
        }
        if (index < WINDOW_LINES) matches.push({ path: entry.path, line: lines[index]?.line ?? 1, kind, value })
      }
    }
  }
  return matches
}

interface RuleMatch {
  readonly offset: number
  readonly kind: string
  readonly value: string
}

/**
 * Calls the rules directly. Secretlint's own runner takes time quadratic in the number of files and of matches,
 * and its profiler keeps every run in memory.
 */
async function runRules(filePath: string, content: string): Promise<RuleMatch[]> {
  const ruleMatches: RuleMatch[] = []
  for (const rule of RULES) {
    const context: RuleContext = {
      sharedOptions: {},
      createTranslator: () => (id, data) => ({ message: "", messageId: String(id), data }),
      report({ message: { messageId, data }, range: [offset] }) {
        const value = Object.values(data ?? {})
          .join()
          .replace(/\s/g, "")
        ruleMatches.push({ offset, kind: getSecretKind(rule, messageId), value })
      },
      ignore() {},
    }
    // Given an extension, the GCP rule would read the path from disk. The private key rule finds its keys too.
    await rule.create(context, RULE_OPTIONS).file?.({ content, filePath, ext: "" } as Source)
  }
  return ruleMatches
}

/** Extracts the kind from the rule's message, which has the form "found GitHub Token: <secret>". */
function getSecretKind(rule: Rule, messageId: string): string {
  return /^found ([^:(]+)/.exec(rule.messages[messageId]?.en({}) ?? "")?.[1] ?? messageId
}
