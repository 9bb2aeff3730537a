site_name: pacregistry
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
exclude_docs: /tools/
hooks: [docs/tools/mathml.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 90
            merge_init_into_class: true
            inherited_members: true
            members_order: source
            filters: ["!^_", "^__call__$"]
            docstring_section_style: list
extra_css: [site.css]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - theory.md
  - Is my formula a bound:
      - validity.md
      - coq.md
      - auditing.md
      - assumptions.md
      - plugins.md
      - theorems.md
  - Which bound is better:
      - tightest.md
      - comparing.md
      - envelope.md
      - derivations.md
      - catalogue.md
      - paper.md
  - Certify a model:
      - certificates.md
      - files.md
      - losses-votes.md
      - torch.md
      - records.md
      - meaning.md
  - Examine a prior:
      - priors.md
      - tails.md
  - Reference:
      - cli.md
      - api.md
      - accuracy.md
      - performance.md
      - architecture.md
