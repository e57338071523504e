order:
  cmd.run:
    - name: sleep 1; echo ordered a certificate for {{ pillar['domain'] }}
# It fails the first time in each run, so that there is something to retry.
validate:
  cmd.run:
    - name: sleep 1; test -e {{ event['id'] }} || { touch {{ event['id'] }}; echo 'the DNS record is not visible yet' >&2; exit 1; }
    - cwd: {{ opts['config_dir'] | json }}
    - require: [order]
install:
  salt.function:
    - name: cmd.run
    - tgt: web*
    - arg: ['echo reloaded nginx']
    - require: [validate]
