apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    app: web
spec:
  ports:
    - port: 80
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web, owner: shop}
spec:
  template:
    spec:
      containers:
        - name: web
          image: nginx:latest
        - name: metrics
          image: nginx-exporter:1.4.2
          securityContext:
            privileged: false
