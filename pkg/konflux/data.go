package konflux

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
)

// Konflux keeps these keys of releaseNotes from tenants.
var guardedNotes = []string{
	"product_id", "product_name", "product_version", "product_stream", "cpe", "allow_custom_live_id",
}

// These keys of a mapped component choose the image, its name or its destination. Konflux's merge piles up the
// entries of all sources and lets the last in sort order win, so a Release could override the admission.
var guardedComponentKeys = []string{"containerImage", "source", "destination-imagestream", "release-version"}

// A guard returns the keys in data that its source may not set.
type guard func(data document.Object) []string

type dataSource struct {
	name   string
	data   json.RawMessage
	guards []guard
}

// dataSources lists where data comes from, weakest first.
func (c *Collection) dataSources() (sources []dataSource) {
	collectors := func(side string, outputs map[string]json.RawMessage) {
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			where := fmt.Sprintf("Release (status.collectors.%s.%s)", side, name)
			sources = append(sources, dataSource{where, outputs[name], []guard{admissionKeys}})
		}
	}
	collectors("managed", c.Release.Status.Collectors.Managed)
	collectors("tenant", c.Release.Status.Collectors.Tenant)
	tenantGuards := []guard{noteKeys, admissionKeys}
	return append(sources,
		dataSource{"Release", c.Release.Spec.Data, tenantGuards},
		dataSource{"ReleasePlan", c.plan.Spec.Data, tenantGuards},
		dataSource{"ReleasePlanAdmission", c.Admission.Spec.Data, nil})
}

func (c *Collection) mergeData() ([]byte, error) {
	var merged any = document.Object{}
	var offences []string
	for _, source := range c.dataSources() {
		data, err := document.Parse(source.data)
		if err != nil {
			return nil, reason.BadData.Errorf("", "reading the data of the %s: %w", source.name, err)
		}
		for _, guard := range source.guards {
			for _, key := range guard(data) {
				offences = append(offences, fmt.Sprintf("Found disallowed key: %s in resource %s", key, source.name))
			}
		}
		merged = document.Merge(merged, data)
	}
	if offences != nil {
		return nil, reason.DisallowedKeys.Errorf("",
			"Disallowed keys found: %s. Only the ReleasePlanAdmission may set them",
			strings.Join(offences, "; "))
	}
	return document.Encode(merged)
}

func noteKeys(data document.Object) (found []string) {
	notes, _ := data["releaseNotes"].(document.Object)
	for _, key := range guardedNotes {
		if notes[key] != nil {
			found = append(found, "releaseNotes."+key)
		}
	}
	return found
}

// admissionKeys finds the keys that only the admission may set. It ignores case, since a later task that decodes with
// encoding/json would. It counts null too, since in apply-mapping null erases a value.
func admissionKeys(data document.Object) (found []string) {
	found = keysLike(data, "nightshift")
	for _, mappingKey := range keysLike(data, "mapping") {
		mapping, _ := data[mappingKey].(document.Object)
		for _, listKey := range keysLike(mapping, "components") {
			components, _ := mapping[listKey].([]any)
			for _, component := range components {
				fields, _ := component.(document.Object)
				for _, key := range keysLike(fields, guardedComponentKeys...) {
					found = append(found, mappingKey+"."+listKey+"[]."+key)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// keysLike returns the keys of object that equal one of the names, ignoring case.
func keysLike(object document.Object, names ...string) (keys []string) {
	for key := range object {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(key, name) }) {
			keys = append(keys, key)
		}
	}
	return keys
}
