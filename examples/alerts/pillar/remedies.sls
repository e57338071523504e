# What to run on the alert's host. An alert that is not listed pages at once.
remedies:
  NginxDown: systemctl restart nginx
  DiskFilling: journalctl --vacuum-size=500M

# How long an alert has to resolve after its remedy. Keep it above Alertmanager's group_interval.
time_to_resolve: 10m
