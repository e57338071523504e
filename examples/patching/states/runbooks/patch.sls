# One minion at a time, and no further after one that fails.
patch:
  natron.rollout:
    - tgt: role:{{ pillar['group'] }}
    - tgt_type: grain
    - batch: 1
    - orchestrate: runbooks.patch_one
    - pillar: {reboot: {{ pillar['reboot'] }}}
