# A server that never got the new image is left as it is.
roll_back:
  cmd.run:
    - name: cp .env.previous .env && docker compose up --detach
    - cwd: {{ pillar['shop']['directory'] }}
    - onlyif: grep -qxF IMAGE={{ pillar['image'] }} .env
