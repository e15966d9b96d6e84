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
	// Owner is of the fields that the owners manage, and OwnerNodes of the nodeFields among them.
	Owner, OwnerNodes uint32
	Operator          uint32
	// Written is the Unix time at which an owner of more than harmlessFields last wrote.
	Written uint32
}

// editedSince reports whether the owner has edited any field that matters, and whether one that goes into the nodes.
// The owner's fields also differ if the operator has taken one over, which leaves the owner's time as it was.
func (now specHashes) editedSince(was specHashes) (edited, nodes bool) {
	byOwner := now.Written > was.Written || now.Operator == was.Operator
	return byOwner && now.Owner != was.Owner, byOwner && now.OwnerNodes != was.OwnerNodes
}

// managers has what each writer manages at one place in a spec, in the form of managedFields.
type managers struct {
	owners, operators []gjson.Result
	// complete is set if the writes have been tracked from the first on. A field that nobody manages is then a default,
	// which a new operator's CRD can add to every tenant.
	complete bool
}

func hashSpec(t *tenant) (hashes specHashes) {
	var all managers
	for _, entry := range gjson.ParseBytes(t.Metadata.ManagedFields).Array() {
		fields := entry.Get("fieldsV1.f:spec")
		all.complete = all.complete || fields.Get(`\.`).Exists() || (fields.Exists() && entry.Get("operation").Str == "Apply")
		switch {
		case strings.HasPrefix(entry.Get("manager").Str, operatorManager) && fields.Exists():
			all.operators = append(all.operators, fields)
		case fields.Exists() && !isHarmless(fields):
			all.owners = append(all.owners, fields)
			hashes.Written = max(hashes.Written, uint32(max(entry.Get("time").Time().Unix(), 0))) //nolint:gosec // It fits.
		}
	}
	// The hashes of fields are summed, so that their order does not matter.
	for name, value := range gjson.ParseBytes(t.Spec).ForEach {
		if !slices.Contains(harmlessFields, name.Str) {
			owner, operator := all.below(name.Str).hash(name.Str, value)
			hashes.Owner += owner
			hashes.Operator += operator
			if slices.Contains(nodeFields, name.Str) {
				hashes.OwnerNodes += owner
			}
		}
	}
	return hashes
}

// isHarmless reports whether a writer manages only harmlessFields, as one that scales does.
func isHarmless(fields gjson.Result) bool {
	for name := range fields.Map() {
		if !slices.Contains(harmlessFields, strings.TrimPrefix(name, "f:")) {
			return false
		}
	}
	return len(fields.Map()) > 0
}

// hash splits a value between those who manage it. One that they share, such as a list, counts for both.
func (m managers) hash(path string, value gjson.Result) (owner, operator uint32) {
	if value.IsObject() {
		for name, child := range value.ForEach {
			ofOwner, ofOperator := m.below(name.Str).hash(path+"."+name.Str, child)
			owner, operator = owner+ofOwner, operator+ofOperator
		}
		return owner, operator
	}
	if len(m.operators) > 0 {
		operator = hashOf(path, value.Raw)
	}
	if len(m.owners) > 0 || (len(m.operators) == 0 && !m.complete) {
		owner = hashOf(path, value.Raw)
	}
	return owner, operator
}

// below returns the managers of one field. An empty set is that of a struct which is managed whole, or which was
// written empty. So it stands for the field only if no set names that.
func (m managers) below(name string) managers {
	key := gjson.Escape("f:" + name)
	named := managers{childrenOf(m.owners, key), childrenOf(m.operators, key), m.complete}
	if named.owners != nil || named.operators != nil {
		return named
	}
	return managers{emptyOf(m.owners), emptyOf(m.operators), m.complete}
}

func childrenOf(sets []gjson.Result, key string) (children []gjson.Result) {
	for _, set := range sets {
		if child := set.Get(key); child.Exists() {
			children = append(children, child)
		}
	}
	return children
}

func emptyOf(sets []gjson.Result) []gjson.Result {
	return slices.DeleteFunc(slices.Clone(sets), func(set gjson.Result) bool { return len(set.Map()) > 0 })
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
