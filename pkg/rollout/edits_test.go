package rollout

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// managedBy is an entry of managedFields, written in that minute. fields are the inside of its f:spec.
func managedBy(manager string, minute int, fields string) string {
	return fmt.Sprintf(`{manager: %s, operation: Update, time: "2026-10-02T03:%02d:00Z", fieldsType: FieldsV1,
 fieldsV1: {"f:spec": {%s}}}`, manager, minute, fields)
}

func hashesOf(t *testing.T, spec string, entries ...string) specHashes {
	var read tenant
	text := fmt.Sprintf("{metadata: {managedFields: [%s]}, spec: {%s}}", strings.Join(entries, ", "), spec)
	if err := yaml.Unmarshal([]byte(text), &read); err != nil {
		t.Fatal(err)
	}
	return hashSpec(&read)
}

// An API server moves a field to the writer that changes its value, and gives only that writer a new time. A removal
// gives nobody one, and a default that a CRD adds later has no manager.
func TestWhoseEditItWas(t *testing.T) {
	const (
		spec = `replicas: 2, release: {image: one}, sshKey: {name: key}, etcd: {size: 8Gi}, capabilities: {},
 secretEncryption: {type: kms}, services: [{name: a}]`
		replicas, image, key = `"f:replicas": {},`, `"f:image": {}`, `"f:sshKey": {"f:name": {}},`
		// secretEncryption stands for a struct that is managed whole.
		created = `".": {}, ` + replicas + ` "f:release": {".": {}, ` + image + `}, ` + key +
			` "f:etcd": {".": {}, "f:size": {}}, "f:capabilities": {}, "f:secretEncryption": {},
 "f:services": {".": {}, 'k:{"name":"a"}': {".": {}, "f:name": {}}}`
		ofImage = `"f:release": {` + image + `}`
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(spec) }
	creator := func(minute int, lost ...string) string {
		fields := created
		for _, field := range lost {
			fields = strings.Replace(fields, field, "", 1)
		}
		return managedBy("hcp", minute, fields)
	}
	operator := func(fields string) string { return managedBy("hypershift-operator-manager", 5, fields) }
	scaler := managedBy("kubectl-patch", 5, replicas)
	const scaled, defaulted = "replicas: 3", "replicas: 3, infraID: x"

	for name, c := range map[string]struct {
		spec          string
		entries       []string
		edited, nodes bool
	}{
		"nothing":          {spec: spec, entries: []string{creator(0)}},
		"the owner scales": {spec: with("replicas: 2", scaled), entries: []string{creator(0, replicas), scaler}},
		"the owner scales, and the operator defaults": {
			spec: with("replicas: 2", defaulted), entries: []string{creator(5), operator(`"f:infraID": {}`)},
		},
		"the owner scales, and a new CRD defaults": {spec: with("replicas: 2", defaulted), entries: []string{creator(5)}},
		"the operator takes a field over": {
			spec: with("one", "two"), entries: []string{creator(0, image), operator(ofImage)},
		},
		"the operator takes a field over, and the owner scales": {
			spec:    with("one", "two", "replicas: 2", scaled),
			entries: []string{creator(0, image, replicas), operator(ofImage), scaler},
		},
		"the operator fills in an empty struct": {
			spec:    with("capabilities: {}", "capabilities: {disabled: [a]}"),
			entries: []string{creator(0), operator(`"f:capabilities": {"f:disabled": {}}`)},
		},
		"the operator adds an empty struct": {
			spec: spec + ", dns: {}", entries: []string{creator(0), operator(`"f:dns": {}`)},
		},
		"the operator adds to the owner's list": {
			spec:    with("[{name: a}]", "[{name: a}, {name: b}]"),
			entries: []string{creator(0), operator(`"f:services": {'k:{"name":"b"}': {".": {}, "f:name": {}}}`)},
		},

		"the owner upgrades": {with("one", "two"), []string{creator(5)}, true, true},
		"another owner upgrades": {
			with("one", "two"), []string{creator(0, image), managedBy("kubectl-edit", 5, ofImage)}, true, true,
		},
		"the owner upgrades, and the operator defaults": {
			with("one", "two") + ", infraID: x", []string{creator(5), operator(`"f:infraID": {}`)}, true, true,
		},
		"the owner removes a field": {with("sshKey: {name: key},", ""), []string{creator(0, key)}, true, true},
		"the owner fills in an empty struct": {
			with("capabilities: {}", "capabilities: {disabled: [a]}"),
			[]string{creator(0), managedBy("kubectl-edit", 5, `"f:capabilities": {"f:disabled": {}}`)}, true, true,
		},
		"the owner edits what no node has": {with("8Gi", "9Gi"), []string{creator(5)}, true, false},
		"the owner edits a whole struct":   {with("kms", "aescbc"), []string{creator(5)}, true, false},
	} {
		edited, nodes := hashesOf(t, c.spec, c.entries...).editedSince(hashesOf(t, spec, creator(0)))
		if edited != c.edited || nodes != c.nodes {
			t.Errorf("%s: edited is %t and nodes is %t, want %t and %t", name, edited, nodes, c.edited, c.nodes)
		}
	}
}

// Someone may have cleared a tenant's managedFields.
func TestAnEditOfNoKnownWriterIsTheOwners(t *testing.T) {
	was := hashesOf(t, "replicas: 2, release: {image: one}")
	for spec, want := range map[string]bool{
		"replicas: 3, release: {image: one}": false, "replicas: 2, release: {image: two}": true,
	} {
		if edited, _ := hashesOf(t, spec).editedSince(was); edited != want {
			t.Errorf("%s: edited is %t", spec, edited)
		}
	}
}
