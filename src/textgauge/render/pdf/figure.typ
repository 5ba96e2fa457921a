// One chart on a page of its own size.
#let data = json(bytes(sys.inputs.data))
#set document(title: data.title, author: data.generator)
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(data.svg), format: "svg", width: data.width * 1pt)
