# The manual as a site. `./build.sh docs` builds it into build/site.
site_name: Headrace
site_description: The input pipeline that keeps a GPU busy
site_dir: build/site
use_directory_urls: false # So that the pages also open straight from a disk.
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site fetches nothing from other hosts.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal

extra_css: [site.css]
hooks: [scripts/mkdocs_hooks.py]
watch: [python]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as a code host makes.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # It reads the source, so it needs no engine and no framework.
            filters: ["!^_", "^__(len|getitem|iter)__$"]
            inherited_members: true
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# Every page under docs/ must be listed here. Those under source/ are files of the repository's root.
nav:
  - Start:
      - index.md
      - installing.md
      - start.md
      - concepts.md
      - migrating.md
  - Guides:
      - guides/classification.md
      - guides/detection.md
      - guides/pretraining.md
      - guides/fine_tuning.md
      - guides/speech.md
      - guides/tables.md
      - guides/cpp.md
  - Reading data:
      - formats.md
      - formats/paths.md
      - storage.md
      - Images and audio:
          - formats/webdataset.md
          - formats/image_folder.md
          - formats/coco.md
          - formats/audio_folder.md
      - Tables and text:
          - formats/parquet.md
          - formats/arrow.md
          - formats/tfrecord.md
          - formats/csv.md
          - formats/jsonl.md
          - formats/json.md
          - formats/text.md
          - formats/types.md
      - Arrays and tokens:
          - formats/arrays.md
          - formats/megatron.md
      - formats/named_files.md
      - formats/offsets.md
      - writing.md
  - Transforming:
      - operators.md
      - shuffling.md
      - expressions.md
      - functions.md
      - windows.md
      - Images and video:
          - images.md
          - augmentation.md
          - detection.md
          - views.md
          - mixup.md
          - show.md
          - video.md
      - Text:
          - text.md
          - chats.md
          - sequences.md
      - Audio:
          - audio.md
          - spectrograms.md
  - Training:
      - Frameworks:
          - trainers/pytorch.md
          - trainers/lightning.md
          - trainers/accelerate.md
          - trainers/hugging_face.md
          - frameworks.md
          - c.md
      - resume.md
      - distributed.md
      - ray.md
  - Speed:
      - performance.md
      - cache.md
      - tuning.md
      - benchmarks.md
  - Reference:
      - reference/index.md
      - reference/dataset.md
      - reference/readers.md
      - reference/expressions.md
      - reference/iterating.md
      - reference/types.md
      - reference/errors.md
      - reference/hf.md
      - reference/video.md
      - command.md
      - plans.md
      - Changelog: source/CHANGELOG.md
  - Contributing:
      - Contributing: source/CONTRIBUTING.md
      - architecture.md
      - Stored formats:
          - internals/index.md
          - internals/plans.md
          - internals/expressions.md
          - internals/states.md
          - internals/caches.md
          - internals/indexes.md
          - internals/written_sets.md
