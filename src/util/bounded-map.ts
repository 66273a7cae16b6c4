/** A `Map` for caches: once it has `maxSize` entries, setting a new key evicts the least recently set one. */
export class BoundedMap<K, V> extends Map<K, V> {
  constructor(private readonly maxSize: number) {
    super()
  }

  override set(key: K, value: V): this {
    this.delete(key)
    const oldest = this.keys().next()
    if (this.size >= this.maxSize && !oldest.done) this.delete(oldest.value)
    return super.set(key, value)
  }

  /**
   * Returns the value for the key that `readKey` returns, or else the result of `compute`. The key identifies the input
   * of `compute`, so the result is stored only if the key is still the same afterwards.
   */
  async getOrCompute(readKey: () => K, compute: () => Promise<V>): Promise<V> {
    const key = readKey()
    const cachedValue = this.get(key)
    if (cachedValue !== undefined) return cachedValue
    const value = await compute()
    if (readKey() === key) this.set(key, value)
    return value
  }
}
