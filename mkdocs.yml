site_name: pacregistry
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
exclude_docs: /tools/
hooks: [docs/tools/api_page.py, docs/tools/mathml.py]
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
  - Tutorials:
      - tutorials/add-a-bound.md
      - tutorials/compare-bounds.md
      - tutorials/certify-a-model.md
  - How-to:
      - how-to/declare.md
      - how-to/prove.md
      - how-to/coq.md
      - how-to/tightest.md
      - how-to/prior-mass.md
      - how-to/paper.md
      - how-to/choose-a-call.md
      - how-to/certify.md
      - how-to/priors.md
      - how-to/publish.md
      - how-to/losses-votes.md
      - how-to/torch.md
      - how-to/tails.md
  - Explanation:
      - explanation/theory.md
      - explanation/verdicts.md
      - explanation/meaning.md
      - explanation/derivations.md
      - explanation/architecture.md
  - Reference:
      - catalogue.md
      - api.md
      - cli.md
      - formulas.md
      - files.md
      - accuracy.md
      - performance.md
