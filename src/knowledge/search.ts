import { setImmediate as yieldToEventLoop } from "node:timers/promises"
import MiniSearch from "minisearch"
import pLimit from "p-limit"
import { toSingleLine } from "../util/index.ts"
import { DocumentLoader, type KnowledgeDocument } from "./document-loader.ts"
import { PathSet } from "./path-set.ts"
import { tokenizeText } from "./tokenize.ts"

const INDEXED_FIELDS = ["title", "text", "source"] as const
const MIN_PREFIX_LENGTH = 4
const MAX_RELEVANT_LESSONS = 5
const MAX_QUERY_LENGTH = 1000
const MAX_EXCERPT_LENGTH = 500
/** The longest time for which indexing may block the host's event loop. */
const TIME_SLICE_MS = 8

export interface SearchResult {
  readonly kind: KnowledgeDocument["kind"]
  /** The document's title and status. */
  readonly title: string
  readonly excerpt: string
  /** A plan's id, a decision record's path, AGENTS.md, or the files that a finding concerned. */
  readonly source: string
}

interface SearchOptions {
  /** Documents of this kind are not returned, and do not count towards the limit. */
  readonly excludedKind?: KnowledgeDocument["kind"]
}

/** Returns the index of the first of `lines` that contains the most of `terms`. */
function findBestLineIndex(lines: readonly string[], terms: readonly string[]): number {
  let best = { index: 0, matchCount: 0 }
  for (const [index, line] of lines.entries()) {
    if (best.matchCount === terms.length) break
    const lineTerms = tokenizeText(line)
    const matchCount = terms.filter((term) => lineTerms.includes(term)).length
    if (matchCount > best.matchCount) best = { index, matchCount }
  }
  return best.index
}

/** Returns `text` as one line. A long text is cut to start at its best match for `terms`. */
function createExcerpt(text: string, terms: readonly string[]): string {
  if (text.length <= MAX_EXCERPT_LENGTH) return toSingleLine(text)
  const lines = text.split("\n")
  const excerpt = toSingleLine(lines.slice(findBestLineIndex(lines, terms)).join("\n"))
  if (excerpt.length <= MAX_EXCERPT_LENGTH) return excerpt
  // The cut may split a surrogate pair, and half of one is not valid Unicode.
  return `${excerpt.slice(0, MAX_EXCERPT_LENGTH).toWellFormed()}…`
}

function createSearchResult(document: KnowledgeDocument, terms: readonly string[] = []): SearchResult {
  const { kind, title, status, text, source } = document
  return { kind, title: [title, status].filter(Boolean).join(" · "), excerpt: createExcerpt(text, terms), source }
}

function createIndex(): MiniSearch<KnowledgeDocument> {
  return new MiniSearch<KnowledgeDocument>({
    fields: [...INDEXED_FIELDS],
    // The document object is its own id, so a result's `id` is the document.
    extractField: (document, field) =>
      (field === "id" ? document : document[field as (typeof INDEXED_FIELDS)[number]]) as string,
    tokenize: tokenizeText,
    processTerm: (term) => term,
    searchOptions: { boost: { title: 2 }, prefix: (term) => term.length >= MIN_PREFIX_LENGTH },
  })
}

/** Searches a project's lessons, findings, plans and decision records. It indexes lazily, so keep one per project. */
export class KnowledgeBase {
  private readonly loader: DocumentLoader
  private readonly index = createIndex()
  private readonly indexedDocuments = new Set<KnowledgeDocument>()
  // Indexing yields to the event loop, and a concurrent search must not see a partial index.
  private readonly runExclusively = pLimit(1)

  constructor(stateDirectory: string, checkout: string) {
    this.loader = new DocumentLoader(stateDirectory, checkout)
  }

  /** Updates the index and returns at most `limit` matches for `query`, best first. */
  search(query: string, limit: number, { excludedKind }: SearchOptions = {}): Promise<SearchResult[]> {
    return this.runExclusively(async () => {
      await this.updateIndex()
      const matches = this.index.search(query.slice(0, MAX_QUERY_LENGTH), {
        filter: ({ id }) => id.kind !== excludedKind,
      })
      return matches.slice(0, limit).map(({ id, terms }) => createSearchResult(id, terms))
    })
  }

  /**
   * Returns at most five lessons that concern `changedPaths`. Those in AGENTS.md come first; recorded ones follow,
   * ordered by the fraction of their paths that changed and then by recency.
   */
  async findRelevantLessons(changedPaths: readonly string[]): Promise<SearchResult[]> {
    const referenceTargets = new PathSet(changedPaths)
    const projectLessons = this.loader
      .loadProjectLessons()
      .filter(({ paths }) => paths.some((reference) => referenceTargets.hasMatch(reference)))

    const changedFiles = new Set(changedPaths)
    const getOverlap = ({ paths }: KnowledgeDocument): number =>
      paths.filter((path) => changedFiles.has(path)).length / paths.length
    const recordedLessons = this.loader
      .loadRecordedLessons()
      .filter((lesson) => getOverlap(lesson) > 0)
      .sort((a, b) => getOverlap(b) - getOverlap(a))

    return [...projectLessons, ...recordedLessons]
      .slice(0, MAX_RELEVANT_LESSONS)
      .map((lesson) => createSearchResult(lesson))
  }

  /** Yields by elapsed time. MiniSearch's `addAllAsync` yields by document count, but sizes vary a thousandfold. */
  private async updateIndex(): Promise<void> {
    const staleDocuments = new Set(this.indexedDocuments)
    let sliceStartedAt = performance.now()
    for (const document of this.loader.loadAllDocuments()) {
      const isIndexed = staleDocuments.delete(document)
      if (isIndexed) continue
      this.index.add(document)
      this.indexedDocuments.add(document)
      if (performance.now() - sliceStartedAt >= TIME_SLICE_MS) {
        await yieldToEventLoop()
        sliceStartedAt = performance.now()
      }
    }
    for (const document of staleDocuments) {
      this.index.remove(document)
      this.indexedDocuments.delete(document)
    }
  }
}
