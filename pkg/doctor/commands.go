package doctor

import (
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Access says how the reader of a report reaches the clusters. With the zero value, commands use the current context.
type Access struct {
	Konflux, CI kube.Kubeconfig
	// Sample is set if the report is of the built-in sample.
	Sample bool
}

func (d *diagnosis) nightshift(line string) string {
	if d.Access.Sample {
		return "nightshift " + line + " --sample"
	}
	return "nightshift " + line + d.Access.Konflux.Flags()
}

func (d *diagnosis) ocAtKonflux(line string) string { return "oc " + line + d.Access.Konflux.Flags() }

func (d *diagnosis) ocAtCI(line string) string { return "oc " + line + d.Access.CI.Flags() }

// releaseCommand names the plan unless the command is sure to find the same one.
func (d *diagnosis) releaseCommand(snapshot string, flags ...string) string {
	line := []string{"release", words.ForShell(d.Namespace + "/" + snapshot)}
	isRival := func(other konflux.ReleasePlan) bool { return other.SharesApplication(d.plan) }
	if d.plan != nil && (!d.planIsSure || slices.ContainsFunc(d.plans, isRival)) {
		line = append(line, "--plan", d.plan.Name)
	}
	return d.nightshift(strings.Join(append(line, flags...), " "))
}

// rotateCommand adds what the command cannot tell from the secret: the purpose of one that has not its default name,
// and the streams if their admission is in another namespace. purpose is "" if it is not known.
func (d *diagnosis) rotateCommand(secret kube.Ref, purpose string) string {
	line := "rotate-kubeconfig -n " + secret.Namespace + " --secret " + words.ForShell(secret.Name) + " FILE"
	byName := account.OfSecret(secret.Name)
	if byName == "" && purpose != "" {
		line += " --purpose " + purpose
	}
	if d.admission != nil && d.admission.Namespace != secret.Namespace && byName != account.Hub {
		for _, ref := range d.destinations {
			line += " --stream " + ref.String()
		}
	}
	return d.nightshift(line)
}
