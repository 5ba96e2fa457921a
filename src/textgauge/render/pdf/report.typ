// A report on A4. Everything in `data` is a string or a number, which Typst never reads as markup.
#let data = json(bytes(sys.inputs.data))
#let colour(name) = rgb(data.colours.at(name))
#let small = text.with(size: 7.5pt, fill: colour("muted"))

#let run((string, marked, may-break)) = {
  if may-break { h(0.001pt) } // unlike a zero-width space, this is not copied with the text
  if marked { highlight(underline(string)) } else { string }
}
#let words(value, width: auto) = if type(value) == str { value } else {
  for line in value {
    let body = if line.runs == () { " " } else { line.runs.map(run).join() }
    block(spacing: 0.38em, width: width, text(dir: if line.rtl { rtl } else { ltr }, body))
  }
}
#let caption(value) = if value != "" { block(sticky: true, below: 5pt, text(9.5pt, weight: "bold", words(value))) }
#let notes(values) = for value in values { block(above: 4pt, small(words(value))) }
#let tinted = block.with(width: 100%, inset: (x: 7pt, y: 6pt), radius: 3pt)
#let notice(tone, lines) = tinted(fill: colour(tone + "-soft"), above: 10pt, {
  for line in lines { block(spacing: 5pt, text(8.5pt, fill: colour(tone), line)) }
})

#let cell(value) = if type(value) != dictionary { words(value) } else {
  if value.best { strong(words(value.figure)) } else { words(value.figure) }
  if value.interval != "" { " " + box(small(size: 7pt, value.interval)) }
}
#let cells(row, style: body => body) = row.cells.map(value => table.cell(breakable: row.tall, style(cell(value))))
#let grid-of(part) = {
  set text(8pt)
  block(above: 0pt, breakable: part.rows.len() > 6 or (part.head, ..part.rows).any(row => row.tall), table(
    columns: part.widths.enumerate().map(((x, width)) => width * 1pt + if x > 0 { 9pt } else { 0pt }),
    inset: (x, _) => (left: if x > 0 { 9pt } else { 0pt }, right: 0pt, y: 4pt),
    align: (x, y) => (if part.numeric.at(x) { right } else { start }) + if y == 0 { bottom } else { top },
    stroke: (_, y) => (bottom: 0.5pt + colour(if y == 0 { "edge" } else { "grid" })),
    table.header(repeat: not part.head.tall, ..cells(part.head, style: small.with(weight: "bold"))),
    ..part.rows.map(cells).flatten(),
  ))
}
#let chart(item) = {
  caption(item.title)
  block(above: 0pt, image(bytes(item.svg), format: "svg", width: 100%, height: item.height * 1pt, fit: "contain"))
  notes(item.notes)
}

#set document(title: data.about.title, author: data.about.generator, keywords: data.about.format)
#set text(font: data.fonts, size: 9pt, fill: colour("ink"), top-edge: 0.8em, bottom-edge: -0.2em)
#set text(ligatures: false, overhang: false)
#set par(leading: 0.38em, linebreaks: "simple")
#set highlight(fill: colour("good-soft"), top-edge: 0.95em, bottom-edge: -0.25em)
#set underline(stroke: 0.8pt + colour("good"), offset: 0.3em, evade: false) // which also shows in black and white
#set page("a4", margin: (x: 42pt, top: 44pt, bottom: 52pt), footer: context small[
  #data.about.generator, #data.about.format #h(1fr) Page #here().page() of #counter(page).final().first()
])
#show heading: it => block(sticky: true, above: 17pt, below: 7pt, text(12pt, weight: "bold", it.body))

#block(below: 6pt, text(18pt, weight: "bold", words(data.title)))
#block(above: 0pt, below: 10pt, small(data.about.byline))
#for verdict in data.verdicts {
  let (first, ..rest) = verdict.lines.map(words)
  notice(if verdict.passed { "good" } else { "bad" }, (strong(first), ..rest))
}
#if data.warnings != () { notice("warn", data.warnings.map(words)) }

#let before = none
#for item in data.blocks {
  let gap = if before == "heading" or (before == "highlighted" and item.kind == before) { 7pt } else { 16pt }
  before = item.kind
  if item.kind == "heading" { heading(words(item.text)); continue }
  block(above: gap, below: 0pt, width: 100%, if item.kind == "paragraph" {
    words(item.text)
  } else if item.kind == "highlighted" {
    set highlight(fill: colour(item.tone + "-soft"))
    set underline(stroke: 0.8pt + colour(item.tone))
    block(sticky: true, below: 3pt, small(weight: "bold", words(item.label)))
    tinted(fill: colour("well"), above: 0pt, words(item.text, width: 100%))
  } else if item.kind == "table" {
    caption(item.title)
    item.parts.map(grid-of).join(block(sticky: true, above: 10pt, below: 2pt, small[The same rows, with more columns:]))
    notes(item.notes)
  } else {
    grid(columns: (1fr,) * item.charts.len(), column-gutter: item.gap * 1pt, ..item.charts.map(chart))
  })
}
