build:
  cmd.run:
    - name: sleep 2; echo built {{ pillar['app'] }} {{ pillar['version'] }}
{% for suite, seconds in [('unit', 2), ('browser', 4)] %}
{{ suite }} tests:
  cmd.run:
    - name: sleep {{ seconds }}; echo all passed
    - parallel: True
    - require: [build]
{% endfor %}
{% if pillar['app'] == 'shop' %}
sign off:
  natron.approval:
    - name: Ship shop {{ pillar['version'] }} to production?
    - timeout: 1h
    - require: [unit tests, browser tests]
{% endif %}
roll out:
  natron.rollout:
    - tgt: web*
    - batch: 2
    - orchestrate: runbooks.upgrade
    - pillar: $[[ pillar ]]
    - require: {{ ['sign off'] if pillar['app'] == 'shop' else ['unit tests', 'browser tests'] }}
announce:
  cmd.run:
    - name: echo {{ pillar['app'] }} {{ pillar['version'] }} is live
    - require: [roll out]
roll back:
  salt.state:
    - tgt: $[[ concat(steps["roll out"].minions.ok, steps["roll out"].minions.failed) ]]
    - tgt_type: list
    - sls: app.release
    - pillar: {app: "$[[ pillar.app ]]", version: stable}
    - onfail: [roll out]
