# A conda package of this checkout: rattler-build build --recipe packaging/conda
# It holds what the wheel holds, libraries included, because conda-forge lacks Zydis and libpfm4.
package:
  name: hwassay
  version: "0.1.0"

source:
  path: ../..

build:
  skip: not (linux and x86_64)
  script:
    content: $PYTHON -m pip install --no-deps --verbose .
    env: # so that the toolchain is fetched only once
      XDG_CACHE_HOME: ${{ env.get("XDG_CACHE_HOME", default=env.get("HOME") ~ "/.cache") }}
  python:
    version_independent: true
  dynamic_linking:
    binary_relocation: false # it finds its libraries by itself, wherever it is

requirements:
  build:
    - micromamba
  host:
    - python
    - pip
  run:
    - __glibc >=2.28
    - python >=3.9

tests:
  - script:
      - hwassay stat -m -o marked.json -- python -c 'import hwassay; hwassay.region("sum")(sum)([1])'
      - python -c 'import hwassay; assert any(row["region"] == "sum" for row in hwassay.load("marked.json")["metrics"])'

about:
  summary: What CPUs and GPUs claim, what they deliver, and what a program gets from them
  license: MIT AND LGPL-3.0-only AND LGPL-2.1-only AND BSD-3-Clause AND X11 AND Zlib AND 0BSD AND bzip2-1.0.6
  license_file: LICENSE
