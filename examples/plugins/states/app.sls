app:
  release.active:
    - name: {{ pillar['app_dir'] }}
    - version: {{ salt['versions.newest'](pillar['app_dir'] ~ '/releases') | json }}
