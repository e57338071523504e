minions:
  web1: {role: web}
  web2: {role: web}
  db1: {role: db}

tests:
  - name: the web servers are patched at three in Oslo, also when the clocks change
    start: 2030-03-29 12:00
    given:
      - wait: 2d
    expect:
      runs:
        - at: 2030-03-30 02:00
          pillar: {group: web, reboot: False}
          steps:
            upgrade: {minions: [web1, web2]}
            reboot: absent
        - at: 2030-03-31 01:00

  - name: the databases can be patched and rebooted by hand
    given:
      - trigger: patch
        params: {group: db, reboot: True}
    expect:
      runs:
        - status: succeeded
          steps:
            upgrade: {minions: [db1]}
            reboot: {minions: [db1]}

  - name: patching does not overlap
    given:
      - trigger: patch
      - {trigger: patch, at: 15m}
    results:
      upgrade: {takes: 10m}
    expect:
      outcomes:
        patch: [ran, skipped]

  - name: a failure stops the reboots, and is reported
    given:
      - trigger: patch
        params: {reboot: True}
    results:
      upgrade:
        minions: {web1: failed}
    expect:
      runs:
        - {rule: patch, status: failed, steps: {upgrade: failed, reboot: skipped}}
        - {function: cmd.run, status: succeeded}
