ignored:
  - DL3008  # Debian's packages are not pinned, since it drops old versions from its mirrors
  - DL3013  # pyproject.toml bounds the versions
