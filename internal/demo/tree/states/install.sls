install:
  cmd.run:
    - name: echo {{ pillar['version'] }} >> {{ pillar['app'] }}.log
    - cwd: {{ opts['config_dir'] | json }}
health:
  cmd.run:
    - name: test ! -e {{ pillar['app'] }}.sick
    - cwd: {{ opts['config_dir'] | json }}
