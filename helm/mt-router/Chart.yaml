apiVersion: v2
name: mt-router
description: Routes documents on Kafka to the machine translation engine that suits them best.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
