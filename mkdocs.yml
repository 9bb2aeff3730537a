site_name: pacregistry
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
exclude_docs: /tools/
hooks: [docs/tools/mathml.py]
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
  - comparing.md
  - certificates.md
  - files.md
  - training.md
  - priors.md
  - meaning.md
  - plugins.md
  - assumptions.md
  - catalogue.md
  - paper.md
  - cli.md
  - api.md
  - accuracy.md
  - performance.md
  - architecture.md
