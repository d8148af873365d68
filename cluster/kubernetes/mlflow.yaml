# MLflow on PostgreSQL. Create the password first:
#   kubectl create secret generic vhaf-postgres --from-literal=password="$(openssl rand -hex 24)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vhaf-mlflow
spec:
  replicas: 1
  strategy: {type: Recreate}  # one pod at a time on these volumes
  selector:
    matchLabels: {app: vhaf-mlflow}
  template:
    metadata:
      labels: {app: vhaf-mlflow}
    spec:
      enableServiceLinks: false  # a Service named mlflow would set MLFLOW_PORT to a URL
      securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: mlflow
          image: registry.example.com/vhaf-mlflow:0.3.0
          env:
            - {name: MLFLOW_BACKEND_STORE_URI, value: "postgresql+psycopg2://mlflow@vhaf-postgres/mlflow"}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: vhaf-postgres, key: password}
            # Any other name gets 403, while /health still answers. This list replaces MLflow's own.
            - {name: MLFLOW_SERVER_ALLOWED_HOSTS, value: "vhaf-mlflow:5000,localhost:*,127.0.0.1:*"}
          ports:
            - containerPort: 5000
          readinessProbe:
            httpGet: {path: /health, port: 5000}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: artifacts, mountPath: /artifacts}
      volumes:
        - name: artifacts
          persistentVolumeClaim: {claimName: vhaf-artifacts}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vhaf-postgres
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: vhaf-postgres}
  template:
    metadata:
      labels: {app: vhaf-postgres}
    spec:
      containers:
        - name: postgres
          image: postgres:18
          env:
            - {name: POSTGRES_USER, value: mlflow}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: vhaf-postgres, key: password}
          ports:
            - containerPort: 5432
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=mlflow]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: database, mountPath: /var/lib/postgresql}
      volumes:
        - name: database
          persistentVolumeClaim: {claimName: vhaf-database}
---
apiVersion: v1
kind: Service
metadata:
  name: vhaf-mlflow
spec:
  type: ClusterIP
  selector: {app: vhaf-mlflow}
  ports:
    - port: 5000
---
apiVersion: v1
kind: Service
metadata:
  name: vhaf-postgres
spec:
  type: ClusterIP
  selector: {app: vhaf-postgres}
  ports:
    - port: 5432
---
# MLflow asks for no password, so only labelled pods and `kubectl port-forward` reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vhaf-mlflow
spec:
  podSelector:
    matchLabels: {app: vhaf-mlflow}
  ingress:
    - from:
        - podSelector:
            matchLabels: {vhaf-mlflow-client: "true"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vhaf-artifacts
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 500Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vhaf-database
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
