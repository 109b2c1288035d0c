apiVersion: v2
name: morphgrid
description: A cluster for metamorphic testing, with coordinators and pools of CPU or GPU workers
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [testing, metamorphic-testing, mutation-testing]
