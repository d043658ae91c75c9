format: jb-book
root: notebooks/index
parts:
  - caption: Chapters
    numbered: 1
    chapters:
      - glob: notebooks/[0-9]*
  - caption: Labs
    chapters:
      - glob: notebooks/labs/solutions/*
      - file: book/teaching
  - caption: Appendices
    chapters:
      - file: book/notation
      - file: book/misprints
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/data
      - file: book/manual/formats
      - file: book/manual/cli
      - file: book/manual/learners
      - file: book/manual/tagger
      - file: book/manual/reproduce
      - file: book/manual/cluster
      - file: book/manual/benchmark
      - file: book/manual/api
      - file: book/manual/contributing
