{% set image = pillar['shop']['registry'] ~ ':' ~ pillar['sha'] %}

build:
  cmd.run:
    - name: docker build --push --tag {{ image }} '{{ pillar['shop']['repository'] }}#{{ pillar['sha'] }}'

sign_off:
  natron.approval:
    - name: Ship {{ image }} to production?
    - approvers: [ops]
    - timeout: 4h
    - require: [build]

roll:
  natron.rollout:
    - tgt: 'role:web'
    - tgt_type: grain
    - batch: 50%
    - orchestrate: runbooks.upgrade
    - pillar:
        image: {{ image }}
    - require: [sign_off]

undo:
  salt.state:
    - tgt: $[[ concat(steps.roll.minions.ok, steps.roll.minions.failed) ]]
    - tgt_type: list
    - sls: shop.rollback
    - pillar:
        image: {{ image }}
    - when: len(steps.roll.minions.failed) > 0
    - onfail: [roll]
