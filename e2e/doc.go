// Package e2e tests the published images on real Kubernetes and Tekton. Run it with `make e2e`.
package e2e
