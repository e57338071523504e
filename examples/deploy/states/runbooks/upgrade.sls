# Runs once for each batch, whose minions are in pillar['batch'].
install:
  salt.state:
    - tgt: {{ pillar['batch'] }}
    - tgt_type: list
    - sls: shop.install
    - pillar:
        image: {{ pillar['image'] }}

healthy:
  salt.function:
    - name: cmd.run
    - tgt: {{ pillar['batch'] }}
    - tgt_type: list
    - arg: ['curl -fsS http://localhost:8080/health']
    - retry: {attempts: 3, interval: 10}
    - require: [install]
