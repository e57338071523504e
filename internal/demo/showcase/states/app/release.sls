settings:
  file.managed:
    - name: {{ (opts['config_dir'] ~ '/' ~ pillar['app'] ~ '.conf') | json }}
    - contents:
        - 'host = {{ grains['id'] }}'
        - 'release = {{ pillar['version'] }}'
        - workers = 8
restart:
  cmd.run:
    - name: sleep 1; echo restarted {{ pillar['app'] }}
    - onchanges: [settings]
