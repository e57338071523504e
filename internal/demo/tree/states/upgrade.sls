upgrade:
  salt.state:
    - tgt: $[[ pillar.batch ]]
    - tgt_type: list
    - sls: install
    - pillar: $[[ pillar ]]
