# One node. Put your model's key, and any CHELA__ settings, in .env beside this file.
services:
  chela:
    build: { context: .., dockerfile: deploy/Dockerfile }
    env_file: .env
    ports: ["127.0.0.1:18789:18789"]
    volumes: ["home:/data"]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    cap_drop: [ALL]

volumes:
  home:
