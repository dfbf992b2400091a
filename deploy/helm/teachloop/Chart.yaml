apiVersion: v2
name: teachloop
description: The four teachloop services. Bring PostgreSQL, an S3 bucket and, if you want it, Kafka.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
