site_name: hitopic
theme:
  name: mkdocs
  highlightjs: false
nav:
  - Home: index.md
  - Use:
      - command.md
      - guide.md
      - coming-from.md
      - explorer.md
      - curating.md
      - codebooks.md
      - comparing.md
      - tensors.md
      - ranks.md
      - exploring.md
      - metrics.md
      - saving.md
      - inputs.md
      - scale.md
      - devices.md
  - Models:
      - aphtm.md
      - neural-ncpd.md
  - API: api.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks-texts.md
      - benchmarks-words.md
      - benchmarks-ncpd.md
      - benchmarks-data.md
  - Limits: limits.md
  - Changelog: changelog.md
  - Architecture: architecture.md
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
