install the version before:
  cmd.run:
    - name: tail -n 2 {{ pillar['app'] }}.log | head -n 1 >> {{ pillar['app'] }}.log
    - cwd: {{ opts['config_dir'] | json }}
