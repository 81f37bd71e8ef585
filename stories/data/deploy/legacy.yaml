apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: legacy
  labels: {owner: billing}
spec:
  template:
    spec:
      containers:
        - name: ledger
          image: vendor/ledger:latest
