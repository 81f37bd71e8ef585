# Clusters

$val registries = ["registry.example.com/", "mirror.example.com/"]

$policy known_registry "An image comes from our registries"
  when kind == "Deployment"
  each c in spec.containers
  require registries exists (r => c.image startsWith r)

$policy replicated "Production has two to ten replicas"
  when kind == "Deployment" && metadata.namespace startsWith "prod"
  require spec.replicas >= 2 && spec.replicas <= 10

$policy no_low_port "A service opens no low port but 443"
  when kind == "Service"
  each p in spec.ports
  require p.port >= 1024 || p.port == 443
