#!/bin/sh
# Installs those of the named Debian packages that are missing, and starts none of their services.
# Fails, and says which they are, where it may not or cannot.
set -eu

missing=
for package; do
  dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
done
[ "$missing" ] || exit 0

# The tests start the daemons that they need. Debian's packages start theirs through
# invoke-rc.d or deb-systemd-invoke, which dpkg looks for on this path.
inert=$(mktemp -d)
trap 'rm -rf "$inert"' EXIT
ln -s /bin/true "$inert/invoke-rc.d"
ln -s /bin/true "$inert/deb-systemd-invoke"
path=$inert:/usr/sbin:/usr/bin:/sbin:/bin

as_root="env DEBIAN_FRONTEND=noninteractive"
[ "$(id -u)" = 0 ] || as_root="sudo --non-interactive $as_root"
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
  echo "Installing$missing" >&2
  # shellcheck disable=SC2086 # both are lists of words
  $as_root apt-get update -qq && $as_root apt-get install -o DPkg::Path="$path" -qq --yes --no-install-recommends $missing >/dev/null && exit 0
fi
echo "Could not install these Debian packages:$missing" >&2
exit 1
