regions:
  - japaneast
