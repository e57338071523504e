upgrade:
  salt.state:
    - tgt: $[[ pillar.batch ]]
    - tgt_type: list
    - sls: [app.release, app.health]
    - pillar: $[[ pillar ]]
