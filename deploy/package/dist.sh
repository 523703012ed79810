#!/bin/sh
# Builds an archive for each target, a .deb for each Linux one, and SHA256SUMS.
#
#   VERSION  defaults to the nearest tag, or 0.0.0 and the commit
#   TARGETS  OS/ARCH pairs, separated by spaces
#   DIST     the folder to write to
set -eu
cd "$(dirname "$0")/../.."

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
version=${VERSION:-$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null ||
	echo "0.0.0-$(git rev-parse --short HEAD 2>/dev/null || echo dev)")}
version=${version#v}
case $version in
[!0-9]* | *[!A-Za-z0-9.+-]*)
	echo "VERSION must look like 1.2.3 or 1.2.3-rc1, not $version" >&2
	exit 2
	;;
esac
# To dpkg, 1.2.3~rc1 comes before 1.2.3, and 1.2.3+4.gabc (four commits on) after it.
deb_version=$(echo "$version" | sed -E 's/-([0-9]+-g[0-9a-f]+)/+\1/; s/^([^+-]*)-/\1~/; s/-/./g')

mkdir -p "${DIST:-dist}"
dist=$(cd "${DIST:-dist}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CGO_ENABLED=0
umask 022

stage=$work/stage
mkdir -p "$stage/completion" "$stage/deploy"
cp -R README.md docs examples "$stage"
cp -R deploy/systemd deploy/kubernetes deploy/prometheus deploy/grafana "$stage/deploy"
find "$stage" -name '*_test.*' -delete
go build -trimpath -o "$work/titan" ./cmd/titan
for shell in bash zsh fish; do
	"$work/titan" completion $shell >"$stage/completion/titan.$shell"
done

for target in $targets; do
	os=${target%/*} arch=${target#*/}
	name=titan_${version}_${os}_$arch
	echo "building $name"
	cp -R "$stage" "$work/$name"
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/$name/titan" ./cmd/titan
	tar -C "$work" -czf "$dist/$name.tar.gz" "$name"
	if [ "$os" = linux ]; then
		STAGE=$work/$name DEB_VERSION=$deb_version DEB_ARCH=$arch go run $nfpm package \
			--config deploy/package/nfpm.yaml --packager deb --target "$dist/titan_${version}_$arch.deb"
	fi
done

cd "$dist"
if command -v sha256sum >/dev/null; then
	sha256sum "titan_${version}_"* >SHA256SUMS
else
	shasum -a 256 "titan_${version}_"* >SHA256SUMS
fi
