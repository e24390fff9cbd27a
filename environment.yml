# In the checkout: conda env create -f environment.yml. Needs Linux and a driver for CUDA 13.
name: gpu_topics
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - -e .[cuml]
