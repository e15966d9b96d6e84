package cli_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const overrides = `platforms: {aws: {overrides: [{version: 4.20.1, cpoImage: example.com/cpo:fix}]}}`

func TestCPOResolve(t *testing.T) {
	t.Parallel()
	tasktest.Equal(t, nightshift(t, overrides, "cpo resolve --file - AWS 4.20.1").Stdout, "example.com/cpo:fix\n")
	nightshift(t, overrides, "cpo resolve --file - aws 4.20.2").Failed(t, 1, "it has 4.20.1")
}

func TestCPOVerify(t *testing.T) {
	t.Parallel()
	dir := tasktest.Dir(t, map[string]string{"saved.yaml": `
{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster, metadata: {namespace: a, name: b},
 spec: {platform: {type: AWS}, release: {image: "example.com/release:4.20.1-multi"}}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: a-b, name: pod, labels: {app: control-plane-operator}},
 spec: {containers: [{name: control-plane-operator, image: "example.com/cpo:fix"}]}, status: {phase: Running}}`})
	outcome := nightshift(t, overrides, "cpo verify --file - a/b -f", dir)
	outcome.Succeeded(t)
	tasktest.Contains(t, outcome.Stdout, "the cluster runs  example.com/cpo:fix", "taken from the release's tag")
	nightshift(t, "", "cpo verify --file - a/b -f", dir).Failed(t, 1, "no override applies")
}
