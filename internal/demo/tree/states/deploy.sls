roll:
  natron.rollout:
    - tgt: web*
    - batch: 2
    - orchestrate: upgrade  # install, then check health
    - pillar: $[[ pillar ]]
undo:
  salt.state:
    - onfail: [roll]
    - tgt: $[[ steps.roll.minions.failed ]]
    - tgt_type: list
    - sls: rollback
    - pillar: $[[ pillar ]]
