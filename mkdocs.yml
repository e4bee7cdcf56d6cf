site_name: hitopic
theme:
  name: mkdocs
  highlightjs: false
nav:
  - Start:
      - index.md
      - command.md
      - coming-from.md
  - Find themes:
      - guide.md
      - passages.md
      - codebooks.md
      - metrics.md
      - inputs.md
  - Read and correct:
      - explorer.md
      - editing.md
      - tables.md
  - Compare: comparing.md
  - Tensors: tensors.md
  - Methods:
      - clusters.md
      - aphtm.md
      - neural-ncpd.md
  - Save and scale:
      - saving.md
      - scale.md
      - limits.md
  - Figures: figures.md
  - Reference:
      - api.md
      - changelog.md
      - architecture.md
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            show_root_heading: true
            show_source: false
            heading_level: 3
            filters: ["!^_"]
            merge_init_into_class: true
