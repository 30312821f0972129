ARG BUILD_IMAGE=golang:1.26
ARG RUNTIME_IMAGE=busybox

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY *.go ./
ARG TARGETOS
ARG TARGETARCH
RUN go mod init shop && CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -o /shop .

# Some incidents run rm, kill and nslookup in a pod.
FROM $RUNTIME_IMAGE
COPY --from=build /shop /usr/local/bin/shop
CMD ["shop"]
