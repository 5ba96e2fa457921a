// Each character or cluster by itself, to learn its width and its glyphs. The second box has what a placeholder font draws.
#let data = json(bytes(sys.inputs.data))
#set page(width: auto, height: auto)
#set text(font: data.fonts, size: 10pt, overhang: false)
#for character in data.characters [
  #box(character) <drawn>
  #box(if data.placeholders != () { text(font: data.placeholders, fallback: false, character) }) <drawn>

]
#context [#metadata(data.characters.map(character => measure(character).width / 10pt)) <widths>]
