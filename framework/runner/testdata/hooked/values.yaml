# Each hook is a Job, or a Pod, that runs a script.
hooks: {}
web: {hostPID: false}
extra: false
kind: ""
