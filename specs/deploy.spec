# What may be deployed

These policies are for Kubernetes manifests: `verdict audit stories/data/deploy -s specs/deploy.spec`.

$val workloads = ['Deployment', 'StatefulSet']

$def containers() = spec.template.spec.containers + (spec.template.spec.initContainers ?? [])

$policy pinned_image "An image has a fixed tag"
  when kind in workloads
  each c in containers()
  require c.image notEndsWith ':latest'
  else "${c.name} uses ${c.image}"

A container is not privileged unless it says so, and `??` states that the key may be absent.

$policy unprivileged "No container is privileged"
  when kind in workloads
  each c in containers()
  require not (c.securityContext.privileged ?? false)

$policy <warn> has_owner "A team owns it"
  require metadata.labels.owner is defined

$waive pinned_image (metadata.name == 'legacy')
  until '2099-06-01'
  because 'The vendor ships no tags'
