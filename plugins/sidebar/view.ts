// Renders lines with function calls, because opencode does not compile JSX in an installed package.
import type { Line, Span, TextColor } from "./lines.ts"
import { createElement, insert, setProp } from "./workarounds/solid-modules.ts"

/** The host theme's value for each color. */
export type Palette = Readonly<Record<TextColor, unknown>>

/** The layout of the row that shows a running merge or check. */
export const PROGRESS_LAYOUT = { paddingLeft: 3 }

function renderElement(tag: string, properties: object, children: unknown): object {
  const element = createElement(tag)
  for (const [name, value] of Object.entries(properties)) setProp(element, name, value)
  insert(element, children)
  return element
}

function renderText(spans: readonly Span[], palette: Palette, properties: object): object {
  const children = spans.map(({ text, color, bold }) =>
    renderElement("span", { style: { fg: palette[color], bold } }, text),
  )
  return renderElement("text", properties, children)
}

function renderLine({ left, right }: Line, palette: Palette): object {
  const columns = [renderText(left, palette, {})]
  if (right) columns.push(renderText(right, palette, { flexShrink: 0 }))
  return renderElement("box", { flexDirection: "row", justifyContent: "space-between" }, columns)
}

/** Returns an element that re-renders whenever a signal that `getLines` or `getPalette` reads changes. */
export function renderLines(getLines: () => readonly Line[], getPalette: () => Palette, layout: object = {}): object {
  const renderChildren = () => getLines().map((line) => renderLine(line, getPalette()))
  return renderElement("box", { flexShrink: 0, ...layout }, renderChildren)
}

/** Returns the content of a dialog: `heading`, and below it `lines` in a box of `rowCount` rows that the keys scroll. */
export function renderScrollView(
  { heading, lines, rowCount }: { heading: Line; lines: readonly Line[]; rowCount: number },
  getPalette: () => Palette,
): object {
  const scrollBox = renderElement(
    "scrollbox",
    { height: rowCount, focused: true },
    renderLines(() => lines, getPalette),
  )
  const layout = { paddingLeft: 2, paddingRight: 2, paddingBottom: 1, gap: 1 }
  return renderElement("box", layout, [renderLine(heading, getPalette()), scrollBox])
}
