FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -tags nomsgpack -ldflags "-s -w -X main.version=$VERSION" -o /image/bin/waggle ./cmd/waggle
RUN install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d -m 0700 -o 65532 -g 65532 /image/data

# The binary, the root certificates for HTTPS receivers, and two folders. There is no shell.
FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/bin WAGGLE_DATA=/data WAGGLE_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=6s --start-period=1m CMD ["waggle", "health"]
ENTRYPOINT ["waggle"]
CMD ["serve"]
