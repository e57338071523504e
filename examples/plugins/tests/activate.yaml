minions:
  web1: {role: web}
  web2: {role: web}
  db1: {role: db}

tests:
  - name: the web servers get the plugins, and then the newest release
    given:
      - event: app/unpacked
    expect:
      runs:
        - status: succeeded
          steps:
            sync: {minions: [web1, web2]}
            activate: {minions: [web1, web2]}

  - name: nothing is activated unless every server has the plugins
    given:
      - event: app/unpacked
    results:
      sync: failed
    expect:
      runs:
        - {status: failed, steps: {activate: skipped}}
