# The same pinned versions as `make`: micromamba create -f environment.yml
name: aqlib
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - -r requirements.txt
      - -e .
