# The quick checks of scripts/lint, at the same versions. mypy and clang-tidy take too long for a hook.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        language: python
        additional_dependencies: &ruff ["ruff==0.17.*"]
        entry: ruff check --force-exclude --fix
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        language: python
        additional_dependencies: *ruff
        entry: ruff format --force-exclude
        types_or: [python, pyi, markdown]
      - id: clang-format
        name: clang-format
        language: python
        additional_dependencies: ["clang-format==22.*"]
        entry: clang-format -i
        files: \.(h|cpp|cuh|cu)$
