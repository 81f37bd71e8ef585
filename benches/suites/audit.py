"""`audit` beside conftest, on Kubernetes manifests with five policies. Their findings are compared one by one."""

import hashlib
import json
import random
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from harness import Bench, command

SPEC = """\
$policy pinned_image
  when kind == 'Deployment'
  each c in spec.template.spec.containers
  require c.image notEndsWith ':latest'
  else "${c.name} uses ${c.image}"

$policy unprivileged
  when kind == 'Deployment'
  each c in spec.template.spec.containers
  require not (c.securityContext.privileged ?? false)
  else "${c.name} is privileged"

$policy memory_limit
  when kind == 'Deployment'
  each c in spec.template.spec.containers
  require c.resources.limits.memory is defined
  else "${c.name} has no memory limit"

$policy own_network
  when kind == 'Deployment'
  require not (spec.template.spec.hostNetwork ?? false)
  else "${metadata.name} uses the host's network"

$policy has_owner
  require metadata.labels.owner is defined
  else "${metadata.name} has no owner"
"""

REGO = """\
package main

containers contains c if {
\tinput.kind == "Deployment"
\tsome c in input.spec.template.spec.containers
}

deny contains sprintf("%s uses %s", [c.name, c.image]) if {
\tsome c in containers
\tendswith(c.image, ":latest")
}

deny contains sprintf("%s is privileged", [c.name]) if {
\tsome c in containers
\tc.securityContext.privileged
}

deny contains sprintf("%s has no memory limit", [c.name]) if {
\tsome c in containers
\tnot c.resources.limits.memory
}

deny contains sprintf("%s uses the host's network", [input.metadata.name]) if {
\tinput.kind == "Deployment"
\tinput.spec.template.spec.hostNetwork
}

deny contains sprintf("%s has no owner", [input.metadata.name]) if {
\tnot input.metadata.labels.owner
}
"""

# How often each thing that a policy tests is wrong.
FAULT_RATE = 0.05
FILES_IN_FOLDER = 50


def container(name: str, draw: random.Random) -> str:
    tag = "latest" if draw.random() < FAULT_RATE else f"1.{draw.randrange(30)}.0"
    privileged = "true" if draw.random() < FAULT_RATE else "false"
    memory = "" if draw.random() < FAULT_RATE else "\n              memory: 256Mi"
    return f"""\
        - name: {name}
          image: registry.example.com/{name}:{tag}
          ports:
            - containerPort: 8080
          env:
            - name: LOG_LEVEL
              value: info
          resources:
            limits:
              cpu: 500m{memory}
          securityContext:
            privileged: {privileged}
"""


def manifest(number: int, draw: random.Random) -> str:
    name = f"app-{number}"
    owner = "" if draw.random() < FAULT_RATE else f"\n    owner: team-{number % 12}"
    metadata = f"metadata:\n  name: {name}\n  labels:\n    app: {name}{owner}\n"
    if number % 4 == 0:
        ports = "  ports:\n    - port: 80\n      targetPort: 8080\n"
        return f"apiVersion: v1\nkind: Service\n{metadata}spec:\n  selector:\n    app: {name}\n{ports}"
    network = "      hostNetwork: true\n" if draw.random() < FAULT_RATE else ""
    containers = "".join(container(f"{name}-{index}", draw) for index in range(draw.randint(1, 2)))
    return f"""\
apiVersion: apps/v1
kind: Deployment
{metadata}spec:
  replicas: {draw.randint(1, 5)}
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
    spec:
{network}      containers:
{containers}"""


def write_project(project: Path, count: int) -> None:
    draw = random.Random(count)
    files = {"policy.spec": SPEC, "rego/main.rego": REGO}
    files |= {f"deploy/{number // FILES_IN_FOLDER}/{number}.yaml": manifest(number, draw) for number in range(count)}
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)


def digest(findings: Iterable[tuple[str, str]]) -> str:
    """The number of findings, and a hash of each one's file and message."""
    lines = sorted(f"{Path(file).name}: {message}" for file, message in findings)
    return f"{len(lines)} findings, {hashlib.sha256(json.dumps(lines).encode()).hexdigest()[:12]}"


def our_findings(output: str) -> str:
    return digest((finding["file"], finding["message"]) for finding in map(json.loads, output.splitlines()))


def conftest_findings(output: str) -> str:
    files = json.loads(output)
    return digest((file["filename"], failure["msg"]) for file in files for failure in file.get("failures", []))


def run(bench: Bench) -> None:
    for count in (1_000, 10_000):
        if not bench.wants(title := f"audit {count:,} manifests with 5 policies"):
            continue
        project = bench.cached(f"audit-{count}", partial(write_project, count=count))
        deploy = project / "deploy"
        ours: list[str | Path] = [bench.verdict, "audit", deploy, "-s", project / "policy.spec", "--format", "json"]
        theirs: list[str | Path] = ["conftest", "test", deploy, "--policy", project / "rego", "--output", "json"]
        conftest = command("conftest", theirs, conftest_findings)
        bench.compare(title, command("verdict", ours, our_findings), [conftest], count, "files")
