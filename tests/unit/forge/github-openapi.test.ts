import { expect, test } from "vitest"
import { completeResponse, validateRequest } from "../../helpers/forge/github-openapi.ts"

const createRequest = (method, path, body = {}) => {
  const url = new URL(path, "http://127.0.0.1")
  return { method, path: url.pathname, url, body }
}

test.each([
  ["an unknown operation", createRequest("PUT", "/pulls/1"), /not among/],
  ["an unknown query parameter", createRequest("GET", "/pulls?limit=50"), /no query parameter limit/],
  ["a value outside an enumeration", createRequest("GET", "/pulls?state=opened"), /allowedValues/],
  ["a missing property", createRequest("POST", "/pulls", { head: "a" }), /missingProperty":"base/],
  ["an undeclared property", createRequest("PATCH", "/pulls/1", { draft: true }), /additionalProperty":"draft/],
])("a request with %s is invalid", (_, request, expected) => {
  expect(() => validateRequest(request)).toThrow(expected)
})

test.each([
  ["an undocumented status", { status: 200, body: {} }, /no response with status 200/],
  ["a wrong type", { status: 201, body: { id: "1" } }, /must be integer/],
  ["an undeclared property", { status: 201, body: { user: { username: "a" } } }, /additionalProperty":"username/],
])("a response with %s is invalid", (_, response, expected) => {
  expect(() => completeResponse(createRequest("POST", "/issues/1/comments"), response)).toThrow(expected)
})
