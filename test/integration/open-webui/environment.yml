channels: [conda-forge, nodefaults]
dependencies:
  # The newest version that Open WebUI supports.
  - python=3.12
  - uv
