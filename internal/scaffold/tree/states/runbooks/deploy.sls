# pillar is this run's own input. Put your real commands in place of echo.
{% set app = pillar['app'] %}
{% set version = pillar['version'] %}

deploy:
  cmd.run:
    - name: echo Deploying {{ app }} {{ version }}

# require: only if that step succeeded. Another rule could react to this event.
announce:
  event.send:
    - name: app/deployed
    - data:
        app: {{ app }}
        version: {{ version }}
    - require: [deploy]

# onfail: only if that step failed.
roll_back:
  cmd.run:
    - name: echo Rolling {{ app }} back
    - onfail: [deploy]
