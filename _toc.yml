format: jb-book
root: book/index
parts:
  - caption: Groundwork
    chapters:
      - file: book/vector_core
      - file: book/number_formats
  - caption: Operators
    chapters:
      - file: book/swiglu_quant
      - file: book/compare_v2
      - file: book/mx_quant
      - file: book/remainder
      - file: book/selu_grad
  - caption: Your own work
    chapters:
      - file: book/dry_run
      - file: book/budget
      - file: book/hunt
      - file: book/tune
      - file: book/cases
      - file: book/diagnose
      - file: book/tolerances
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/cli
      - file: book/files
      - file: book/case_lists
      - file: book/chips
      - file: book/performance
      - file: book/sources
      - file: book/glossary
      - file: book/contributing
