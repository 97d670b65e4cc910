- id: gauntlet-check
  name: gauntlet check
  description: Check charts and manifests on a hardened cluster. Name their paths in args.
  entry: gauntlet check
  args: [.]
  language: golang
  # A chart is checked whole, whichever of its files has changed.
  pass_filenames: false
  files: (?i)(\.(ya?ml|json|tpl|tgz)|Chart\.lock)$
  require_serial: true
