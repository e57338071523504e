build:
  cmd.run:
    - name: echo registry.example.com/shop:{{ pillar['sha'] }}  # your build, which prints its image

sign_off:
  natron.approval:
    - name: Ship $[[ steps.build.changes.stdout ]] to production?
    - timeout: 4h
    - require: [build]

roll:
  natron.rollout:
    - tgt: 'role:web'
    - tgt_type: grain
    - batch: 50%
    - orchestrate: runbooks.upgrade
    - pillar: {image: "$[[ steps.build.changes.stdout ]]"}
    - require: [sign_off]

undo:
  salt.state:
    - tgt: $[[ concat(steps.roll.minions.ok, steps.roll.minions.failed) ]]
    - tgt_type: list
    - sls: shop.rollback
    - when: len(steps.roll.minions.failed) > 0
    - onfail: [roll]
