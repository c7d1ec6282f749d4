# One node. Put your model's key, and any CHELA__ settings, in .env beside this file.
services:
  chela:
    build: { context: .., dockerfile: deploy/Dockerfile }
    env_file: .env
    environment:
      # The port is published on loopback only, and its connections arrive from Docker's own network.
      CHELA__GATEWAY__TRUSTEDPROXIES: 172.16.0.0/12,192.168.0.0/16
    ports: ["127.0.0.1:18789:18789"]
    volumes: ["home:/data"]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    cap_drop: [ALL]

volumes:
  home:
