package doctor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/cisecret"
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

// flagsFor returns the flags, each after a space, by which both oc and nightshift reach a cluster.
func flagsFor(cluster kube.Kubeconfig) (flags string) {
	if cluster.Path != "" {
		flags += " --kubeconfig " + quote(cluster.Path)
	}
	if cluster.Context != "" {
		flags += " --context " + quote(cluster.Context)
	}
	return flags
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote keeps a word whole when it is pasted into a shell.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (d *diagnosis) nightshift(cluster kube.Kubeconfig, line string) string {
	if d.Access.Sample {
		return "nightshift " + line + " --sample"
	}
	return "nightshift " + line + flagsFor(cluster)
}

func (d *diagnosis) ocAtKonflux(line string) string { return "oc " + line + flagsFor(d.Access.Konflux) }

func (d *diagnosis) ocAtCI(line string) string { return "oc " + line + flagsFor(d.Access.CI) }

// nightlyCommand names the nightly together with its stream, so that no default can choose another.
func (d *diagnosis) nightlyCommand(verb, tag string) string {
	if d.Source.CI == nil {
		controller := " --controller " + quote(words.WithoutLogins(d.Source.Controller))
		return "nightshift " + verb + " " + quote(tag) + controller + " --controller-stream " + quote(d.Source.Name)
	}
	return d.nightshift(d.Access.CI, verb+" "+quote(d.Source.Imagestream.String()+":"+tag))
}

func (d *diagnosis) pruneCommand() string {
	return d.nightshift(d.Access.CI, "prune --stream "+d.Source.Imagestream.String())
}

// releaseCommand names the plan unless the command is sure to find the same one.
func (d *diagnosis) releaseCommand(snapshot string, flags ...string) string {
	line := []string{"release", quote(d.Namespace + "/" + snapshot)}
	isRival := func(other konflux.ReleasePlan) bool { return ofOneApplication(&other, d.plan) }
	if d.plan != nil && (!d.planIsSure || slices.ContainsFunc(d.plans, isRival)) {
		line = append(line, "--plan", d.plan.Name)
	}
	return d.nightshift(d.Access.Konflux, strings.Join(append(line, flags...), " "))
}

// rotateCommand adds what the command cannot tell from the secret: the purpose of one that has not its default name,
// and the streams if their admission is in another namespace. purpose is "" if it is not known.
func (d *diagnosis) rotateCommand(secret kube.Ref, purpose cisecret.Purpose) string {
	line := "rotate-kubeconfig -n " + secret.Namespace + " --secret " + quote(secret.Name) + " FILE"
	byName, _ := cisecret.PurposeOf(secret.Name)
	if byName == "" && purpose != "" {
		line += " --purpose " + string(purpose)
	}
	if d.admission != nil && d.admission.Namespace != secret.Namespace && byName != cisecret.Hub {
		for _, ref := range d.destinations {
			line += " --stream " + ref.String()
		}
	}
	return d.nightshift(d.Access.Konflux, line)
}
