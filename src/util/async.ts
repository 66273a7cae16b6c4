/**
 * Like `Promise.all` for two values, but rejects only after both have settled, so that nothing is still running when
 * the caller releases a lock.
 */
export async function settleBoth<A, B>(first: A | Promise<A>, second: B | Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([first, second])
  return [await first, await second]
}
