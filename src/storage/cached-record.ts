import { lstatIfExists } from "../util/index.ts"
import type { JsonStore } from "./json-store.ts"
import { withLockSync } from "./locks.ts"

/** One record of a `JsonStore`, which is parsed again only when its file has changed. Other processes may write it. */
export class CachedRecord<T extends object> {
  private cache?: { readonly fingerprint: string | undefined; readonly record: T }

  constructor(
    private readonly store: JsonStore<T>,
    private readonly key: string,
    /** Returns the value to use while the record does not exist. */
    private readonly createDefault: () => T,
  ) {}

  exists(): boolean {
    return this.getStatFingerprint() !== undefined
  }

  /** Returns the current record. Throws if it is damaged. */
  read(): T {
    const fingerprint = this.getStatFingerprint()
    if (!this.cache || this.cache.fingerprint !== fingerprint) {
      this.cache = { fingerprint, record: this.store.read(this.key) ?? this.createDefault() }
    }
    return this.cache.record
  }

  /**
   * Replaces the record with the result of `transform`, unless that is equal to it. No update by another process is
   * lost: if one comes first, `transform` is called again, with its result.
   */
  update(transform: (record: T) => T): void {
    const previousRecord = this.read()
    const nextRecord = transform(previousRecord)
    if (JSON.stringify(nextRecord) === JSON.stringify(previousRecord)) return
    withLockSync(this.store.getPath(this.key), () => {
      const currentRecord = this.read()
      const record = currentRecord === previousRecord ? nextRecord : transform(currentRecord)
      this.store.write(this.key, record)
      this.cache = { fingerprint: this.getStatFingerprint(), record }
    })
  }

  remove(): void {
    this.store.remove(this.key)
  }

  private getStatFingerprint(): string | undefined {
    const stats = lstatIfExists(this.store.getPath(this.key))
    return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`
  }
}
