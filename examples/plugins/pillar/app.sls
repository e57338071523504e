app_dir: /srv/app
