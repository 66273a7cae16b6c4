import { expect, test } from "vitest"
import { BoundedMap } from "../../../src/util/bounded-map.ts"

test("a full map evicts the least recently set key", () => {
  const map = new BoundedMap(2).set("a", 1).set("b", 2).set("a", 3).set("c", 4)
  expect(Object.fromEntries(map)).toEqual({ a: 3, c: 4 })
})
