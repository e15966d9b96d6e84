package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	rejectedTag = "0.1.86-126-gfbb091bb00.nightly-2026-10-02-080000"
	newestTag   = "0.1.86-148-g1280fcaacd.nightly-2026-10-02-174000"
)

// movedHistory is the sample's history in the stream widget/nightly, which no default names.
func movedHistory(t *testing.T) *sandbox.Sandbox {
	s, _ := tasktest.History(t)
	ref := kube.Ref{Namespace: "widget", Name: "nightly"}
	moved := s.Streams.Get(sandbox.SampleStream)
	emptied := moved.DeepCopy()
	emptied.Annotations, emptied.Spec.Tags, emptied.Status.Tags = nil, nil, nil
	s.Streams.Put(emptied)
	moved.Namespace, moved.Name = ref.Namespace, ref.Name
	for _, tag := range moved.Spec.Tags {
		if tag.Annotations["release.openshift.io/source"] != "" {
			tag.Annotations["release.openshift.io/source"] = ref.String()
		}
	}
	s.Streams.Put(moved)
	s.CI.Patch("ReleasePayload", `spec: {payloadCoordinates: {imagestreamName: nightly}}`)
	payloads := s.CI.List("ReleasePayload")
	s.CI.Delete("ReleasePayload")
	for _, payload := range payloads {
		payload.SetNamespace(ref.Namespace)
		s.CI.Put(payload)
	}
	s.Konflux.Patch("ReleasePlanAdmission", `spec: {data: {mapping: {components: [
	  {name: hypershift-operator-main, destination-imagestream: widget/nightly}]}}}`)
	return s
}

func TestEveryPrintedNameOfANightlyIsTaken(t *testing.T) {
	t.Parallel()
	s := movedHistory(t)
	ci := " --kubeconfig " + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	const accepted = "0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000"
	image := strings.TrimSpace(output(t, "status --latest-accepted --stream widget/nightly"+ci))
	for _, name := range []string{
		"widget/nightly:" + accepted, "widget/nightly:0.1.86-118", "widget/nightly:latest",
		"--stream widget/nightly 0.1.86-11", "--stream widget/nightly 6e3e6e301b", "--stream widget/nightly " + image,
	} {
		tasktest.Contains(t, output(t, "status "+name+ci), accepted+" is Accepted")
	}
	tasktest.Contains(t, output(t, "withdraw widget/nightly:0.1.86-118 --reason bad --dry-run"+ci), accepted)
	tasktest.Contains(t, output(t, "changelog latest widget/nightly:0.1.86-126"+ci), "#9362")
	tasktest.Contains(t, output(t, "changelog --stream widget/nightly 0.1.86-118 0.1.86-126-g"+ci), "#9362")
	tasktest.Contains(t, output(t, "prune widget/nightly:0.1.86-136 --older-than 1h --yes"+ci), "Deleted 0.1.86-136-")
	nightshift(t, "", "rollout configmap --cluster a --nightly widget/nightly:0.1.86-126"+clusters(s)).
		Failed(t, 1, "nightshift status widget/nightly:"+rejectedTag+" --kubeconfig ")

	nightshift(t, "", "withdraw widget/nightly:0.1.86-1 --reason bad"+ci).Failed(t, 1, "fits several", rejectedTag)
	nightshift(t, "", "status "+accepted+ci).Failed(t, 1, "NAMESPACE/STREAM:TAG")
	for _, line := range []string{
		"status widget/nightly:latest --stream a/b" + ci, "prune widget/nightly:a other/nightly:b" + ci,
		"status widget/nightly:latest --controller " + s.Controller.URL,
	} {
		tasktest.Equal(t, nightshift(t, "", line).Code, 2)
	}
}

var printedCommand = regexp.MustCompile(`nightshift ([^,;"]+)`)

func TestDoctorsCommandsWorkAsPrinted(t *testing.T) {
	t.Parallel()
	s := movedHistory(t)
	hung := s.Streams.Get(kube.Ref{Namespace: "widget", Name: "nightly"})
	hung.Status.Tags = slices.DeleteFunc(hung.Status.Tags, func(tag imagev1.NamedTagEventList) bool {
		return tag.Tag == newestTag
	})
	hung.Annotations["padding"] = strings.Repeat("x", 1300<<10)
	s.Streams.Put(hung)
	s.Controller.Adopt(newestTag, time.Now(), sandbox.JobsRunning)

	var verbs []string
	report := nightshift(t, "", "doctor -o json -n "+sandbox.SampleNamespace+clusters(s)).Stdout
	for _, command := range printedCommand.FindAllStringSubmatch(pick(report, "links.#.remedy"), -1) {
		line := command[1]
		verbs = append(verbs, strings.Fields(line)[0])
		if strings.Contains(line, rejectedTag) {
			line += " --prow-storage " + s.Controller.URL
		}
		nightshift(t, "y\n", line).Succeeded(t)
	}
	tasktest.Equal(t, verbs, []string{"prune", "status", "withdraw", "status", "release", "prune"})
	tasktest.Lacks(t, output(t, "status --stream widget/nightly"+clusters(s)), newestTag)
}

func TestDoctorNamesTheFlagThatItNeeds(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	line := "doctor --stuck-after 1000000h --stale-after 1000000h" + konfluxOf(s)
	plain := nightshift(t, "", line)
	plain.Failed(t, 3, "--ci-context")
	answer, _, _ := strings.Cut(plain.Stdout, "\n\n")
	tasktest.Contains(t, answer, "Not everything could be seen", "--ci-context")
	output(t, line+"--controller "+s.Controller.URL)
}

func TestTheControllerIsNotAdvisedToOneWhoGaveIt(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	nightshift(t, "", "status --controller "+s.Controller.URL+" --kubeconfig "+s.WriteFile("empty", []byte("{}"))).
		Failed(t, 1, "leave out --kubeconfig")
}
