channels:
  - conda-forge
dependencies:
  - mcp=1.28.1
  - nodejs=24.16.0
  - python=3.14
  - uvicorn=0.54.0
