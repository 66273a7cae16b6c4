import type { FileReader } from "../git/index.ts"
import { logError, parseMarkdown } from "../util/index.ts"
import type { ForgeKind } from "./forge.ts"

/** The paths of each forge's default pull request template, in lower case and in order of precedence. */
const TEMPLATE_PATHS: Readonly<Record<ForgeKind, readonly string[]>> = {
  github: [".github/", "", "docs/"].flatMap((directory) =>
    [".md", ".txt", ""].map((extension) => `${directory}pull_request_template${extension}`),
  ),
  gitlab: [".gitlab/merge_request_templates/default.md"],
  gitea: ["", ".forgejo/", ".gitea/", ".github/"].map((directory) => `${directory}pull_request_template.md`),
}

/** Gitea does not show a template's front matter, unless that is malformed. */
function removeFrontMatter(text: string): string {
  try {
    return parseMarkdown(text).body
  } catch (error) {
    logError("parse the front matter of the pull request template", error)
    return text
  }
}

/** Returns the text that a forge of `kind` would offer as a new pull request's description, or "" if there is none. */
export async function readPullRequestTemplate(files: FileReader, kind: ForgeKind): Promise<string> {
  const paths = await files.list()
  const [path] = TEMPLATE_PATHS[kind].flatMap((expected) => paths.filter((path) => path.toLowerCase() === expected))
  if (!path) return ""
  const text = (await files.read([path])).get(path)?.trim() ?? ""
  return kind === "gitea" ? removeFrontMatter(text) : text
}
