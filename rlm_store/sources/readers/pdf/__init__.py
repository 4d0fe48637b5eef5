"""PDFs, which hold only marks at positions. Their structure is worked out in stages:

words      PDFium's characters become words, turned so that most of the page's text is upright.
marks      Ruled lines, pictures, form fields and comments are listed. `ocr` reads a page with no text.
grids      Lines that cross make a table, which takes the words inside it.
columns    The other words are put into lines, and the lines into reading order.
alignment  Lines whose gaps align make a table, and the rest make paragraphs.
stitching  Running headers are told apart (`pages`), tables (`continuing`) and broken words (`hyphens`)
           are joined across pages, and large type makes headings.
"""
