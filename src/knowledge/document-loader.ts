import { statSync } from "node:fs"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { findSymlinkInPath } from "../git/index.ts"
import { lstatIfExists, readTextIfExists, walkFiles } from "../util/index.ts"
import { ADR_DIRECTORY, isAdrPath, parseAdr } from "./adr-parser.ts"
import { extractPathReferences, type Lesson, openLessonLog, parseProjectLessons, readLessons } from "./lessons.ts"
import { openPlanStore, type Plan } from "./plans.ts"

const PROJECT_LESSONS_FILE = "AGENTS.md"
const MAX_SOURCE_PATHS = 3
/** The coarsest timestamp resolution among common file systems (FAT's). */
const FILE_TIME_RESOLUTION_MS = 2000

/** One searchable item. */
export interface KnowledgeDocument {
  readonly kind: "lesson" | "finding" | "plan" | "decision"
  /** Absent for lessons and findings. */
  readonly title?: string
  /** Displayed but not indexed; otherwise the query "open" would match every open plan. */
  readonly status?: string
  readonly text: string
  /** A plan's id, or the paths at which to read more. */
  readonly source: string
  /** The files, directories or globs that it concerns. */
  readonly paths: readonly string[]
}

/** The documents of one file, and the file's stat fingerprint when they were read. */
interface CacheEntry {
  readonly fingerprint: string
  readonly documents: KnowledgeDocument[]
}

/** Keyed by absolute path. */
type FileCache = Map<string, CacheEntry>

function convertProjectLesson(text: string): KnowledgeDocument {
  const paths = extractPathReferences(text)
  return { kind: "lesson", status: "Project lesson", text, source: PROJECT_LESSONS_FILE, paths }
}

function convertRecordedLesson({ kind, text, paths }: Lesson): KnowledgeDocument {
  const source = paths.slice(0, MAX_SOURCE_PATHS).join(", ") || "an earlier review"
  if (kind === "fixed") return { kind: "finding", status: "Fixed after review", text, source, paths }
  const status = kind === "blocked" ? "Blocked in review" : "Dismissed by the user"
  return { kind: "lesson", status, text, source, paths }
}

function convertPlan({ id, title, status, content }: Plan): KnowledgeDocument {
  return { kind: "plan", title, status, text: content, source: id, paths: [] }
}

function convertAdr(path: string, text: string): KnowledgeDocument {
  const { title, status, body } = parseAdr(path, text)
  return { kind: "decision", title, status, text: body, source: path, paths: [] }
}

/** Returns the documents of the file at `path`. Calls `readDocuments` only if it has changed since it was cached. */
function loadFile(cache: FileCache, path: string, readDocuments: () => KnowledgeDocument[]): KnowledgeDocument[] {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile()) return []
  const fingerprint = `${stats.ino} ${stats.size} ${stats.ctimeMs}`
  const cached = cache.get(path)
  if (cached?.fingerprint === fingerprint) return cached.documents
  // Unchanged documents keep their identity, so that appending to a long log does not reindex all of it.
  const cachedByText = new Map(cached?.documents.map((document) => [document.text, document]))
  const documents = readDocuments().map((document) => {
    const previous = cachedByText.get(document.text)
    return previous && isDeepStrictEqual(previous, document) ? previous : document
  })
  cache.set(path, { fingerprint, documents })
  return documents
}

function evictDeletedFiles(cache: FileCache, existingPaths: ReadonlySet<string>): void {
  for (const path of cache.keys()) {
    if (!existingPaths.has(path)) cache.delete(path)
  }
}

/** Reads documents from disk. An unchanged document is returned as the same object on every call. */
export class DocumentLoader {
  private readonly lessonCache: FileCache = new Map()
  private readonly planCache: FileCache = new Map()
  private readonly adrCache: FileCache = new Map()
  private lastPlanScanAt = 0

  constructor(
    private readonly stateDirectory: string,
    private readonly checkout: string,
  ) {}

  /** Reads each file only when the iteration reaches it. */
  *loadAllDocuments(): Generator<KnowledgeDocument> {
    yield* this.loadProjectLessons()
    yield* this.loadRecordedLessons()
    yield* this.loadPlans()
    yield* this.loadAdrs()
  }

  /** Returns the lessons in the checkout's AGENTS.md. */
  loadProjectLessons(): KnowledgeDocument[] {
    const path = join(this.checkout, PROJECT_LESSONS_FILE)
    return loadFile(this.lessonCache, path, () =>
      parseProjectLessons(readTextIfExists(path) ?? "").map(convertProjectLesson),
    )
  }

  /** Returns the lessons that reviews have recorded, newest first. */
  loadRecordedLessons(): KnowledgeDocument[] {
    const path = openLessonLog(this.stateDirectory).path
    return loadFile(this.lessonCache, path, () => readLessons(this.stateDirectory).map(convertRecordedLesson))
  }

  private *loadPlans(): Generator<KnowledgeDocument> {
    const store = openPlanStore(this.stateDirectory)
    // Writing a plan updates the directory's ctime, so the cache is valid if that predates the last scan.
    const changedAt = Number(lstatIfExists(store.directory)?.ctimeMs ?? Date.now())
    if (changedAt + FILE_TIME_RESOLUTION_MS <= this.lastPlanScanAt) {
      for (const { documents } of this.planCache.values()) yield* documents
      return
    }
    const scanStartedAt = Date.now()
    const ids = store.listKeys()
    evictDeletedFiles(this.planCache, new Set(ids.map((id) => store.getPath(id))))
    for (const id of ids) {
      yield* loadFile(this.planCache, store.getPath(id), () => {
        const plan = store.readIfValid(id)
        return plan ? [convertPlan(plan)] : []
      })
    }
    this.lastPlanScanAt = scanStartedAt
  }

  private *loadAdrs(): Generator<KnowledgeDocument> {
    const existingPaths = new Set<string>()
    const entries = findSymlinkInPath(this.checkout, ADR_DIRECTORY) ? [] : walkFiles(join(this.checkout, ADR_DIRECTORY))
    for (const entry of entries) {
      const relativePath = `${ADR_DIRECTORY}/${entry.name}`
      if (!entry.stats.isFile() || !isAdrPath(relativePath)) continue
      existingPaths.add(entry.file)
      yield* loadFile(this.adrCache, entry.file, () => [convertAdr(relativePath, readTextIfExists(entry.file) ?? "")])
    }
    evictDeletedFiles(this.adrCache, existingPaths)
  }
}
