// Classifies files by extension, to decide how much context they get and where their names are searched for.
import { posix } from "node:path"

/** Extensions of files that can refer to each other's names. Any other extension is a family of its own. */
const LANGUAGE_FAMILIES: readonly (readonly string[])[] = [
  ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "es6", "vue", "svelte", "hbs", "handlebars", "ejs"],
  ["rb", "rake", "erb", "haml", "slim"],
  ["py", "pyi", "jinja", "j2"],
  ["c", "h", "cc", "cpp", "cxx", "hpp", "m", "mm", "swift"],
  ["java", "kt", "kts", "scala", "groovy", "jsp", "ftl"],
  ["cs", "cshtml", "razor"],
  ["css", "scss", "sass", "less"],
  ["php", "twig"],
  ["sh", "bash", "zsh"],
  ["ex", "exs", "heex"],
  ["go"],
  ["rs"],
  ["lua"],
]

const DATA_FILE = /\.(json[c5l]?|ya?ml|toml|ini|cfg|properties|xml|svg|csv|tsv|po|lock|snap|mdx?|rst|adoc|txt)$/i
const MARKUP_FILE = /\.(s?css|sass|less|html?|erb|haml|slim|hbs|handlebars|ejs|twig|jinja|j2|ftl|jsp)$/i

/** Pathspecs that exclude third-party and minified code from a search. */
const EXCLUDED_PATHSPECS = ["**/vendor/**", "**/node_modules/**", "**/third_party/**", "**/*.min.*"].map(
  (glob) => `:(exclude,glob)${glob}`,
)

export function isDataFile(path: string): boolean {
  return DATA_FILE.test(path)
}

/** Whether the file at `path` is made of functions, unlike data, prose, templates and style sheets. */
export function hasFunctions(path: string): boolean {
  return !isDataFile(path) && !MARKUP_FILE.test(path)
}

function getLanguageFamily(path: string): readonly string[] {
  const extension = posix.extname(path).slice(1)
  if (isDataFile(path) || !/^\w+$/.test(extension)) return []
  return LANGUAGE_FAMILIES.find((family) => family.includes(extension)) ?? [extension]
}

export function isSameLanguage(path: string, otherPath: string): boolean {
  return getLanguageFamily(path)[0] === getLanguageFamily(otherPath)[0]
}

/** Returns the pathspecs of the files in the languages of `paths` or, if those are only data, in every known language. */
export function getSearchPathspecs(paths: readonly string[]): string[] {
  const changedExtensions = new Set(paths.flatMap(getLanguageFamily))
  const extensions = changedExtensions.size > 0 ? [...changedExtensions] : LANGUAGE_FAMILIES.flat()
  return [...extensions.map((extension) => `*.${extension}`), ...EXCLUDED_PATHSPECS]
}
