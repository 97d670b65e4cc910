# Packs the real Gatekeeper, which gauntlet has fetched, as an archive in the format of "docker save".

pack_gatekeeper() {
  local version=$1 program=$2 target=$3 layer config
  cd "$target"

  # These are the parts of upstream's image that the program uses.
  install -d -m 755 root root/etc
  install -d -m 1777 root/tmp
  echo 'nonroot:x:65532:65532:nonroot:/home/nonroot:/sbin/nologin' | install -m 644 /dev/stdin root/etc/passwd
  install -m 755 "$program" root/manager

  tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --file layer.tar -C root etc manager tmp
  layer=$(sha256sum layer.tar | cut -d' ' -f1)
  cat >config.json <<JSON
{
  "architecture": "$(go env GOARCH)",
  "os": "linux",
  "config": {"User": "65532:65532", "Entrypoint": ["/manager"], "WorkingDir": "/"},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]}
}
JSON
  config=$(sha256sum config.json | cut -d' ' -f1).json
  mv config.json "$config"
  echo "[{\"Config\": \"$config\", \"RepoTags\": [\"openpolicyagent/gatekeeper:$version\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
  tar --create --remove-files --file gatekeeper.tar manifest.json "$config" layer.tar
  rm -r root
  cd "$OLDPWD"
}
