package fleet_test

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestTheSampleAdmissionHasTimeForItsWaves(t *testing.T) {
	text := tasktest.ReadFile(t, "../../pipelines/nightly-rollout/samples/admission.yaml")
	var admission konflux.Admission
	var settings fleet.Settings
	var timeouts struct{ Pipeline, Tasks fleet.Duration }
	tasktest.NoError(t, yaml.Unmarshal(text, &admission))
	tasktest.NoError(t, json.Unmarshal(admission.Rollout().Settings, &settings))
	tasktest.NoError(t, json.Unmarshal(admission.Spec.Pipeline.Timeouts, &timeouts))

	field, _ := reflect.TypeOf(settings).FieldByName("TimeoutMinutes")
	turn := 2*time.Duration(tasktest.Must(strconv.Atoi(field.Tag.Get("default"))))*time.Minute + rollout.DefaultSettle
	needed := turn // For an undo.
	for i, clusters := range []int{1, 10, 200} {
		wave := settings.Waves[i]
		turns := (clusters-1)/max(wave.Parallel, 1) + 1
		needed += time.Duration(turns)*turn + wave.Soak.Duration
	}
	tasktest.Equal(t, fleet.Settings{Waves: settings.Waves[:1], TimeoutMinutes: 15, SettleSeconds: 300}.Longest(0),
		2*turn+30*time.Minute)
	if timeouts.Tasks.Duration < 2*needed || timeouts.Pipeline.Duration < timeouts.Tasks.Duration {
		t.Errorf("the timeouts are %v, and two runs may need %s", timeouts, 2*needed)
	}
}
