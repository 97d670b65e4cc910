# These cases share the node of the built-in ones.
apiVersion: gauntlet/v1
kind: Scenario
name: guest
cluster:
  profile: [selinux, baseline]
cases:
  - name: denied-but-ready
    summary: This must fail. One of the two containers is denied a file and goes on, and then a probe is denied another thing.
    cluster:
      node:
        users: {tester: 1234}
        selinux:
          booleans: {container_use_nfs: true}
        files:
          /srv/test/key: {content: text, label: cert_t, owner: tester, mode: "0666"}
    deploy: [{manifest: pods.yaml, namespace: kube-system}]
    expect:
      state: ready
      violations: [{source: selinux, rule: "container_t:cert_t:file:read", containers: [reader]}]
    steps:
      - probe: {object: kube-system/Pod/pair, container: reader, exec: [sh, -c, "echo >>/test/key"], exitCode: 2, timeout: 30s}

  - name: as-it-was
    summary: It comes last, after every other case's set-up has been undone.
    cluster:
      node:
        files:
          /srv/other/: {}
    deploy: [{manifest: inspector.yaml, namespace: kube-system}]
    expect: {state: ready}
    steps:
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, exec: [bash, -c, ": </dev/tcp/kubernetes.default.svc/443"]}
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, exec: [ls, /node/sys/class/net], contains: node}
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, exec: [test, -e, /node/sys/class/net/eth0], exitCode: 1}
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, exec: [ls, /node/srv], equals: other}
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, exec: [grep, -e, tester, -e, etcd, /node/etc/passwd], exitCode: 1}
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, exec: [cat, /node/sys/fs/selinux/enforce, /node/sys/fs/selinux/booleans/container_use_nfs], equals: 10 0}
      - probe: {object: kube-system/Pod/inspector, timeout: 30s, http: {port: 2381, path: /health}, contains: "true"}
