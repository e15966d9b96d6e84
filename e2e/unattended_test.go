package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// slack returns a webhook's URL, and a function that gives the texts which it has got since the last call.
func slack() (url string, received func() string) {
	var mutex sync.Mutex
	var texts string
	address := serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		texts += r.URL.Path + " " + gjson.GetBytes(tasktest.Must(io.ReadAll(r.Body)), "text").Str + "\n"
	}), authority)
	return "https://" + address, func() (latest string) {
		mutex.Lock()
		defer mutex.Unlock()
		latest, texts = texts, ""
		return latest
	}
}

// addSkipped adds a tag that the controller passed over some days ago.
func (k *tenant) addSkipped(days int) string {
	arrived := time.Now().AddDate(0, 0, -days)
	name := tasktest.Must(nightly.New("0.1.85", arrived)).String()
	_, digest, _ := strings.Cut(sample.Image, "@")
	stream := streams.Get(k.stream)
	stream.Spec.Tags = append(stream.Spec.Tags, imagev1.TagReference{
		Name: name, From: &corev1.ObjectReference{Kind: "DockerImage", Name: sample.Image},
		Annotations: map[string]string{"release.openshift.io/skipped": "a later one"},
	})
	stream.Status.Tags = append(stream.Status.Tags, imagev1.NamedTagEventList{
		Tag: name, Items: []imagev1.TagEvent{{Created: metav1.NewTime(arrived), Image: digest}},
	})
	streams.Put(stream)
	return name
}

// Only a later nightly makes the tasks compare commits, for which they fetch into /tmp.
func TestThreeCronJobsOverThreeNightlies(t *testing.T) {
	k := newTenant(t)
	k.installCronJob("promote-accepted", "promoter")
	k.installCronJob("prune-nightlies", "pruner")
	k.installCronJob("watch-stream", "watcher")
	hooks, received := slack()
	k.kubectl("create", "secret", "generic", "nightly-webhook",
		"--from-literal=url="+hooks+"/s3cr3t", "--from-literal=heartbeat="+hooks+"/alive")
	tasktest.Contains(t, k.runCronJob("promote-accepted"), "nothing to promote")
	k.kubectl("delete", "snapshots,releases", "--all")
	recent := k.addSkipped(29)

	var tags []string
	for i, told := range []string{"broken: admission", "", "mended: admission"} {
		image := k.build(tasktest.Must(sample.Repository.Git("rev-parse", fmt.Sprint("main~", 2-i))))
		k.setStatus("snapshot/"+k.snapshot, `{conditions: [{type: AppStudioTestSucceeded, status: "True"}]}`)
		tags = append(tags, k.publishAccepted())
		latest := tasktest.Must(nightshift("status", "--stream", k.stream.String(), "--latest-accepted"))
		tasktest.Equal(t, latest, image+"\n")

		log := k.runCronJob("promote-accepted")
		tasktest.Contains(t, log, "Promoted "+tags[i])
		tasktest.Lacks(t, log, "WARN")

		old := k.addSkipped(31 + i)
		tasktest.Contains(t, k.runCronJob("prune-nightlies"), old)

		k.kubectl("label", "--overwrite", "releaseplanadmission/hypershift-nightly",
			fmt.Sprint("release.appstudio.openshift.io/block-releases=", i < 2))
		log = k.runCronJob("watch-stream")
		// The sample's later commits are old, but change no file.
		tasktest.Contains(t, log, "ok freshness: ", "waiting promotion: "+tags[i]+" was promoted")
		tasktest.Lacks(t, log, "s3cr3t", "forbidden")
		messages := received()
		tasktest.Contains(t, messages, told, "/alive")
		if i == 0 { // The tokens are good for an hour.
			tasktest.Contains(t, messages, "--secret "+ciSecret, "-ci-promoter-credentials", "-ci-watcher-credentials")
		} else if told == "" {
			tasktest.Equal(t, messages, "/alive \n")
		}
	}
	tasktest.Contains(t, k.runCronJob("promote-accepted"), "promoted already")

	var marked []string
	for _, tag := range streams.Get(k.stream).Spec.Tags[1:] {
		marked = append(marked, tag.Annotations["release.openshift.io/konflux-release-hypershift-accepted"])
	}
	tasktest.Equal(t, tagsOf(k.stream), append([]string{recent}, tags...))
	tasktest.Equal(t, k.promotedReleases(), slices.Sorted(slices.Values(marked)))

	withdrawn := tasktest.Must(
		nightshift("withdraw", tags[2], "--stream", k.stream.String(), "--reason", "<!channel> bad"))
	tasktest.Contains(t, withdrawn, "rollout")
	k.runCronJob("watch-stream")
	tasktest.Contains(t, received(), tags[2]+" was rejected", "&lt;!channel&gt; bad", "1 pull request since "+tags[1])
}
