# scripts/docs builds the site.
site_name: voxaug
site_description: Fast data augmentation for medical images
site_dir: build/site
use_directory_urls: false  # So that the site also opens from disk.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - scripts/manual/repository_pages.py
  - scripts/manual/cpp_reference.py

theme:
  name: material
  font: false  # Web fonts would come from another site.
  features: [content.code.copy, navigation.footer, navigation.tabs]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - Speed up a MONAI script: how-to/speed-up-monai.md
      - Check a chain against MONAI: how-to/check-against-monai.md
      - Train and predict with nnU-Net: how-to/nnunet.md
      - Train on a dataset larger than memory: how-to/large-datasets.md
      - Use several GPUs and resume a run: how-to/several-gpus.md
      - Write your own step: how-to/own-step.md
      - Load DICOM: how-to/dicom.md
      - Segment a scan: how-to/segment.md
      - Train a detector: how-to/detector.md
      - Deploy in C++: how-to/cpp.md
      - Use voxaug in ITK: how-to/itk.md
  - Reference:
      - Transforms:
          - Overview: transforms.md
          - Gallery: gallery.md
          - Previews: preview.md
          - MR, synthesis and colour: mr.md
          - Formulas: formulas.md
          - Boxes and points: boxes.md
          - Pipeline files: pipelines.md
      - MONAI and nnU-Net:
          - Unchanged MONAI programs: drop-in.md
          - Differences from MONAI: monai.md
          - nnU-Net: nnunet.md
      - Data:
          - Files: files.md
          - The Loader: loader.md
          - The cache: cache.md
          - Label indices: indices.md
      - Prediction:
          - From scan to mask: inference.md
          - Post-processing: postprocessing.md
      - Detection operations:
          - NMS: nms.md
          - RoI: roi.md
          - Bitmasks: masks.md
          - Operations in torch: torch.md
      - C++ and ITK:
          - C++: cpp.md
          - ITK: itk.md
      - The command: command.md
      - GPUs and streams: devices.md
      - Python API: reference.md
      - C++ API: api/index.html
      - Performance: performance.md
      - Limits: limits.md
      - Stability and upgrading: stability.md
  - Internals:
      - Architecture: architecture.md
      - Extending: extending.md
      - Building and testing: building.md
      - Contributing: source/CONTRIBUTING.md.md
