package fleet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// The values of Plan.OnFailure.
const (
	onFailureStop = "stop"
	onFailureUndo = "undo"
)

// Plan says in which order a fleet gets an image.
type Plan struct {
	Waves []Wave `json:"waves"`
	// OnFailure is "stop" or "undo". If it is "", the rollout stops.
	OnFailure string `json:"onFailure,omitempty"`
}

// Wave is a group of clusters. A cluster belongs to the first wave that names it.
type Wave struct {
	Name     string   `json:"name"`
	Clusters []string `json:"clusters,omitempty"`
	// Selector chooses, by their ManagedCluster's labels, among the clusters that have hypershift-addon.
	Selector string   `json:"selector,omitempty"`
	Exclude  []string `json:"exclude,omitempty"`
	// Parallel is how many of its clusters change at once; one if zero.
	Parallel int `json:"parallel,omitempty"`
	// Soak is how long each must have stayed verified before the next wave begins.
	Soak Duration `json:"soak,omitzero"`
}

// Duration is written as 30m or 1h30m, or as 0.
type Duration metav1.Duration

// MarshalJSON writes it as a string.
func (d Duration) MarshalJSON() ([]byte, error) { return metav1.Duration(d).MarshalJSON() }

// UnmarshalJSON takes no number but 0, since any other has no unit.
func (d *Duration) UnmarshalJSON(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(gjson.ParseBytes(text).String()); err != nil {
		return fmt.Errorf("the soak is %s, but must be a time such as 30m, 1h30m or 24h", text)
	}
	return nil
}

// ParsePlan reads a plan from YAML, and refuses an unknown key.
func ParsePlan(text []byte) (Plan, error) {
	plan, err := decodePlan(text)
	if err != nil {
		return plan, reason.BadSettings.About(taskName, err)
	}
	return plan, plan.check()
}

func decodePlan(text []byte) (plan Plan, err error) {
	if text, err = disk.DecodeText(bytes.NewReader(text), "the plan", 1<<20); err != nil {
		return plan, err
	}
	var found [][]byte
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		next, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = checkYAML(next)
		}
		if err == nil {
			next, err = yaml.YAMLToJSONStrict(next)
		}
		if err != nil {
			return plan, err
		}
		if string(next) != "null" {
			found = append(found, next)
		}
	}
	if len(found) != 1 {
		return plan, fmt.Errorf("it has %s, and must have one, with the key waves", words.Count(len(found), "document"))
	}
	if err := checkSoaks(found[0]); err != nil {
		return plan, err
	}
	err = document.DecodeStrict(found[0], &plan)
	return plan, err
}

// checkSoaks says which soak is wrong and how to write it, which the decoder does not.
func checkSoaks(plan []byte) error {
	for i, wave := range gjson.GetBytes(plan, "waves").Array() {
		soak := wave.Get("soak")
		_, err := time.ParseDuration(soak.String())
		if soak.Exists() && err != nil {
			return fmt.Errorf("the soak of wave %d is %s, but must be a time such as 30m, 1h30m or 24h", i+1, soak.Raw)
		}
	}
	return nil
}

func (p Plan) check() error {
	if p.OnFailure != "" && p.OnFailure != onFailureStop && p.OnFailure != onFailureUndo {
		return badSettings("onFailure is %q, but must be stop or undo", p.OnFailure)
	}
	if len(p.Waves) == 0 {
		return badSettings("waves is empty: list at least one")
	}
	named := map[string]bool{}
	for i, wave := range p.Waves {
		_, badSelector := labels.Parse(wave.Selector)
		switch {
		case wave.Name == "":
			return badSettings("wave %d has no name: give it one", i+1)
		case named[wave.Name]:
			return badSettings("two waves are called %s: rename one", wave.Name)
		case len(wave.Clusters) == 0 && strings.TrimSpace(wave.Selector) == "":
			return badSettings("wave %s is empty: give it clusters or a selector", wave.Name)
		case badSelector != nil:
			return badSettings("the selector of wave %s: %w", wave.Name, badSelector)
		case wave.Parallel < 0 || wave.Soak.Duration < 0:
			return badSettings("wave %s has a negative parallel or soak", wave.Name)
		}
		named[wave.Name] = true
	}
	return nil
}
