# A floating tag and a missing owner are found

$given "data/deploy/web.yaml"
$expect 1 times pinned_image (message contains 'nginx:latest')
$expect has_owner (level == 'warning')
$expect not unprivileged

# The legacy service is waived

$given "data/deploy/legacy.yaml"
$expect not pinned_image
$expect not has_owner

# An init container counts too

$given {
  kind: 'StatefulSet',
  spec: {
    template: {
      spec: {
        containers: [{name: 'app', image: 'app:2.1'}],
        initContainers: [
          {name: 'setup', image: 'busybox:1.37', securityContext: {privileged: true}}
        ]
      }
    }
  }
}
$expect unprivileged (path == 'spec.template.spec.initContainers[0].securityContext.privileged')
$expect not pinned_image
