format: jb-book
root: book/index
parts:
  - caption: Chapters
    numbered: 1
    chapters:
      - glob: notebooks/[0-9]*
  - caption: Appendices
    chapters:
      - file: book/notation
      - file: book/misprints
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/cli
      - glob: book/manual/*
