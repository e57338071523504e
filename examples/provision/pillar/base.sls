packages: [chrony, rsync]
motd: /etc/motd
