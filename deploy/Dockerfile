# From the repository's top: docker build -f deploy/Dockerfile -t chela .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

FROM debian:trixie-slim
# What commands in the sandbox most often need.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl git jq python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home chela \
 && install -d -o chela -g chela -m 700 /data /data/workspace /data/people
COPY --from=build /src/chela /usr/local/bin/chela
USER 10001
ENV CHELA_HOME=/data CHELA__GATEWAY__BIND=lan
VOLUME /data
EXPOSE 18789
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:18789/readyz"]
ENTRYPOINT ["chela"]
CMD ["gateway"]
