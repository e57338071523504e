{% set directory = pillar['shop']['directory'] %}

remember:
  cmd.run:
    - name: cp .env .env.previous
    - cwd: {{ directory }}
    - onlyif: test -e .env
    - unless: grep -qxF IMAGE={{ pillar['image'] }} .env

choose:
  file.managed:
    - name: {{ directory }}/.env
    - contents: IMAGE={{ pillar['image'] }}
    - require: [remember]

start:
  cmd.run:
    - name: docker compose up --detach
    - cwd: {{ directory }}
    - require: [choose]
