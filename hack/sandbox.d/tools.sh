# Unpacks the engine and QEMU from Debian's packages. Installing them would add a group, start services and change the firewall.

# Vendors use Debian's release names too, but publish no suite of updates.
debian_mirror() {
  apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 'Component: main' | awk -v release="$1" '
    $1 == release "-updates" && !sure { sure = $2 }
    $1 == release && !likely { likely = $2 }
    END { print sure ? sure : likely }'
}

# private_apt FOLDER ARGUMENT... runs apt-get on the state in that folder.
private_apt() {
  (cd "$1" && apt-get --config-file "$checkout/internal/provider/bake/recipe/apt.conf" -qq -o Dir::Cache::Archives="$1" "${@:2}")
}

# read_index FOLDER MIRROR RELEASE
read_index() {
  mkdir -p "$1"/{none,partial,lists/partial}
  # Against the host's list of packages, apt downloads only the libraries that the host lacks.
  cp /var/lib/dpkg/status "$1/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $2 $3 main" >"$1/sources.list"
  private_apt "$1" update
}

unpack_tools() {
  local target=$1 release mirror package
  release=$(source /etc/os-release && echo "${VERSION_CODENAME-}")
  mirror=$(debian_mirror "$release")
  [[ $mirror ]] || fail "apt's sources name no mirror of Debian $release"
  say "unpacking Docker and QEMU from Debian's packages"

  read_index "$target/apt/host" "$mirror" "$release"
  private_apt "$target/apt/host" download containerd runc iptables iproute2 qemu-system-x86 qemu-system-common qemu-system-data seabios ipxe-qemu
  private_apt "$target/apt/host" install --download-only --yes iptables iproute2 qemu-system-x86
  # Debian 12's dockerd cannot start a privileged container where a capability is missing. Debian 13's runs on both.
  read_index "$target/apt/trixie" "$mirror" trixie
  private_apt "$target/apt/trixie" download docker.io docker-cli

  for package in "$target"/apt/*/*.deb; do
    dpkg-deb --extract "$package" "$target"
  done
  rm -r "$target/apt"
  ln -s xtables-nft-multi "$target/usr/sbin/iptables"
  ln -s xtables-nft-multi "$target/usr/sbin/ip6tables"
}
