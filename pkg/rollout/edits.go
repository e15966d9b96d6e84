package rollout

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// The operator writes tenants' specs too, under a field manager that begins with this.
const operatorManager = "hypershift-operator"

var (
	// An edit of these cannot make a HostedCluster unhealthy, nor replace a NodePool's nodes.
	harmlessFields = []string{
		"autoscaling", "channel", "updateService", "pausedUntil",
		"replicas", "autoScaling", "management", "nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeLabels", "taints",
	}
	// These fields of a HostedCluster go into its nodes.
	nodeFields = []string{
		"release", "controlPlaneRelease", "pullSecret", "sshKey", "additionalTrustBundle", "configuration",
		"imageContentSources", "fips", "platform", "networking", "services", "dns", "capabilities",
	}
)

// specHashes tell, with those of an earlier time, whether a tenant's owner has edited it.
type specHashes struct {
	// Owner is of the fields that are not the operator's, and OwnerNodes of the nodeFields among them.
	Owner, OwnerNodes uint32
	Operator          uint32
	// Writes is of the times at which the owners last wrote.
	Writes uint32
}

// editedSince reports whether the owner has edited any field that matters, and whether one that goes into the nodes.
// The owner's fields also differ if the operator has taken one over, which leaves the owner's time as it was.
func (now specHashes) editedSince(was specHashes) (edited, nodes bool) {
	byOwner := now.Writes != was.Writes || now.Operator == was.Operator
	return byOwner && now.Owner != was.Owner, byOwner && now.OwnerNodes != was.OwnerNodes
}

func hashSpec(t *tenant) specHashes {
	var operators, owners []gjson.Result
	var writes []string
	for _, entry := range gjson.ParseBytes(t.Metadata.ManagedFields).Array() {
		fields, manager := entry.Get("fieldsV1.f:spec"), entry.Get("manager").Str
		switch {
		case !fields.Exists():
		case strings.HasPrefix(manager, operatorManager):
			operators = append(operators, fields)
		case entry.Get("subresource").Str == "":
			owners, writes = append(owners, fields), append(writes, manager+entry.Get("time").Str)
		}
	}
	// The hashes of fields are summed, so that their order does not matter.
	hashes := specHashes{Writes: hashOf(slices.Sorted(slices.Values(writes))...)}
	for name, value := range gjson.ParseBytes(t.Spec).ForEach {
		if !slices.Contains(harmlessFields, name.Str) {
			owner, operator := hashField(name.Str, value, below(owners, name.Str), below(operators, name.Str))
			hashes.Owner += owner
			hashes.Operator += operator
			if slices.Contains(nodeFields, name.Str) {
				hashes.OwnerNodes += owner
			}
		}
	}
	return hashes
}

// hashField splits a value between those who manage it. It is the operator's only if no owner manages it too.
func hashField(path string, value gjson.Result, owners, operators []gjson.Result) (owner, operator uint32) {
	if !value.IsObject() {
		if len(operators) > 0 && len(owners) == 0 {
			return 0, hashOf(path, value.Raw)
		}
		return hashOf(path, value.Raw), 0
	}
	for name, child := range value.ForEach {
		ofOwner, ofOperator := hashField(path+"."+name.Str, child, below(owners, name.Str), below(operators, name.Str))
		owner, operator = owner+ofOwner, operator+ofOperator
	}
	return owner, operator
}

// below returns what each set of managed fields has under one name. An empty set stands for all that is below it.
func below(sets []gjson.Result, name string) (children []gjson.Result) {
	for _, set := range sets {
		if child := set.Get(gjson.Escape("f:" + name)); child.Exists() {
			children = append(children, child)
		} else if len(set.Map()) == 0 {
			children = append(children, set)
		}
	}
	return children
}

// configEdited reports whether one of a NodePool's ConfigMaps has been written since a time. It is false if that may
// not be asked.
func (c *Cluster) configEdited(ctx context.Context, pool *seenTenant, since time.Time) (bool, error) {
	for _, name := range pool.configMaps {
		config, err := resources.ConfigMaps.Get(ctx, c.hosting, kube.Ref{Namespace: pool.ref.Namespace, Name: name})
		switch {
		case apierrors.IsNotFound(err):
			return true, nil
		case err != nil:
			return false, c.warnIfForbidden("cannot tell whether a NodePool's ConfigMap was edited", err)
		}
		if slices.ContainsFunc(config.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			isRecent := entry.Time != nil && !entry.Time.Time.Before(since.Truncate(time.Second))
			return isRecent && !strings.HasPrefix(entry.Manager, operatorManager)
		}) {
			return true, nil
		}
	}
	return false, nil
}
