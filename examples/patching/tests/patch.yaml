minions:
  web1: {role: web}
  web2: {role: web}
  db1: {role: db}

tests:
  - name: the web servers are patched at three in Oslo, also when the clocks change
    start: 2030-03-29 12:00
    given:
      - wait: 2d
    results:
      upgrade: &nothing_new
        minions: {'*': {return: {}}}
    expect:
      runs:
        - at: 2030-03-30 02:00
          pillar: {group: web, reboot: True}
          status: succeeded
          runs:
            - {pillar: {batch: [web1]}, steps: {reboot: skipped, back: skipped, healthy: succeeded}}
            - {pillar: {batch: [web2]}}
        - at: 2030-03-31 01:00

  - name: a server that got an upgrade is rebooted, and the next waits until it is back
    given:
      - trigger: patch
      - {event: salt/minion/web1/start, at: 3m, data: {id: web1}}
    results:
      upgrade: &upgraded
        minions: {'*': {return: {openssl: {old: '3.0', new: '3.1'}}}}
    expect:
      runs:
        - runs:
            - {status: succeeded, steps: {reboot: {minions: [web1]}, back: succeeded, healthy: succeeded}}
            - {at: 3m, status: waiting, steps: {reboot: {minions: [web2]}}}

  - name: a server that does not come back stops the patching, which is reported once
    given:
      - trigger: patch
      - wait: 15m
    results:
      upgrade: *upgraded
    expect:
      runs:
        - rule: patch
          status: failed
          runs:
            - {pillar: {batch: [web1]}, steps: {back: failed, healthy: skipped}}
        - {function: cmd.run, status: succeeded}

  - name: the databases can be patched by hand, without a reboot
    given:
      - trigger: patch
        params: {group: db, reboot: False}
    results:
      upgrade: *upgraded
    expect:
      runs:
        - status: succeeded
          runs:
            - steps: {upgrade: {minions: [db1]}, reboot: absent}

  - name: patching does not overlap
    given:
      - trigger: patch
      - {trigger: patch, at: 5m}
    results:
      upgrade: {takes: 10m}
    expect:
      outcomes:
        patch: [ran, skipped]
