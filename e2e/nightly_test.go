package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	imagev1 "github.com/openshift/api/image/v1"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestManagedRun(t *testing.T) {
	t.Parallel()
	for _, pipeline := range []string{fivePods, singlePod} {
		for _, resolver := range []string{"git", "bundles"} {
			t.Run(pipeline+" by "+resolver, func(t *testing.T) {
				k := newTenant(t)
				var params []string
				if pipeline == singlePod {
					params = []string{"ociStorage=" + host + ":1/nothing-listens"}
				}
				run := k.managed(pipeline, resolver, params...)
				k.wantNightly(run, k.stream)

				recorded := k.kubectl("get", "release", k.release, "-o", "jsonpath={.status.artifacts.nightlies[*].tag}")
				tasktest.Equal(t, []string{recorded}, tagsOf(k.stream))

				const namesOfHolders = `spec.containers.#(volumeMounts.#(name=="ci-kubeconfig"))#.name`
				var holders []string
				for _, pod := range run.children("pods") {
					for _, name := range pod.Get(namesOfHolders).Array() {
						holders = append(holders, name.Str)
					}
				}
				tasktest.Equal(t, holders, []string{"step-tag-image"})
			})
		}
	}
}

func TestRehearsalAgrees(t *testing.T) {
	k := newTenant(t)
	run := k.manual(fivePods)
	k.wantNightly(run, k.stream)

	report, err := nightshift("rehearse", "--release", k.namespace+"/"+k.release, "-o", "json")
	tasktest.NoError(t, err)
	rehearsed, _ := nightly.Parse(gjson.Get(report, "tags.0.tag").Str)
	published, _ := nightly.Parse(tagsOf(k.stream)[0])
	tasktest.Equal(t, rehearsed.Version, published.Version)
	wantTags := fmt.Sprintf(`[[%q,%q]]`, k.stream, sample.Image)
	tasktest.Equal(t, gjson.Get(report, "tags.#.[imagestream,image]").Raw, wantTags)
}

func TestOcTagStoresTheSame(t *testing.T) {
	k := newTenant(t)
	k.wantNightly(k.managed(singlePod, "bundles"), k.stream)
	ours := streams.Get(k.stream).Spec.Tags[0]
	ours.Annotations = nil

	theirs := kube.Ref{Namespace: k.stream.Namespace, Name: "by-oc"}
	ocTag := func(token string) error {
		_, err := run("", "oc", "--kubeconfig="+k.asUser(token), "tag", "--source=docker",
			"--reference-policy=source", "--import-mode=PreserveOriginal", sample.Image, theirs.String()+":"+ours.Name)
		return err
	}
	tasktest.ErrorContains(t, ocTag(k.kubectl("create", "token", "release-service-account")), "forbidden")
	tasktest.NoError(t, ocTag(k.taggerToken()))
	tasktest.Equal(t, streams.Get(theirs).Spec.Tags, []imagev1.TagReference{ours})
}

// asUser returns a kubeconfig file for this machine, with token in place of the administrator's credential.
func (k *tenant) asUser(token string) string { return kubeconfigWith(k.t, token) }

func kubeconfigWith(t testing.TB, token string) string {
	config := tasktest.Must(clientcmd.Load([]byte(kubectl("", "config", "view", "--flatten", "--minify"))))
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	tasktest.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

func TestTryIsDry(t *testing.T) {
	k := newTenant(t)
	run := k.start(makeTarget("try", "RELEASE="+k.namespace+"/"+k.release))
	run.succeeded()
	tasktest.Contains(t, run.result("tags"), `"count":1`, `"dryRun":true`)
	tasktest.Equal(t, tagsOf(k.stream), nil)
}

func TestSecondRunAddsNothing(t *testing.T) {
	k := newTenant(t)
	first := k.managed(singlePod, "git")
	k.wantNightly(k.managed(fivePods, "git"), k.stream)
	k.wantNightly(first, k.stream)
}

func TestFinishedRelease(t *testing.T) {
	k := newTenant(t)
	k.setStatus("release/"+k.release, `{conditions: [{type: Released, status: "True", reason: Succeeded}]}`)
	scratch := kube.Ref{Namespace: k.stream.Namespace, Name: "scratch"}
	k.wantNightly(k.manual(singlePod, "destinationImagestream="+scratch.String()), scratch)
	k.manual(fivePods).failed("tag-image", "has already finished", "set force")
	tasktest.Equal(t, tagsOf(k.stream), nil)
}

func TestRunbookFailures(t *testing.T) {
	t.Parallel()
	files := map[string]string{sandbox.OverridesPath: "platforms: {aws: {overrides: {}}}"}
	broken := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{Files: files}))
	for name, c := range map[string]struct {
		arrange      func(*tenant)
		task, phrase string
	}{
		"no read access": {
			arrange: func(k *tenant) { k.kubectl("delete", "rolebinding", "nightshift-pipeline") },
			task:    "verify-access-to-resources",
			phrase:  "Cannot read or create required Release resources!",
		},
		"no matching component": {
			arrange: func(k *tenant) { k.setMapping("{name: hypershift-operator}") },
			task:    "apply-mapping",
			phrase:  "Resulting snapshot contains 0 components",
		},
		"broken overrides": {
			arrange: func(k *tenant) {
				url := git.Serve("broken", broken.Dir, sandbox.GitOptions{})
				k.setComponents(component(sandbox.SampleComponent, sample.Image, url, broken.Tip()))
			},
			task:   "cpo-override-check",
			phrase: "the operator would panic",
		},
		"no RBAC on CI": {
			arrange: func(k *tenant) { k.ci("delete", "rolebinding", "nightly-tagger") },
			task:    "tag-image",
			phrase:  "RBAC is missing on the CI cluster",
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTenant(t)
			c.arrange(k)
			k.managed(fivePods, "bundles").failed(c.task, c.phrase)
			tasktest.Equal(t, tagsOf(k.stream), nil)
		})
	}
}

// setMapping replaces the components of the admission's mapping.
func (k *tenant) setMapping(components ...string) {
	list := k.rename.Replace(strings.Join(components, ", "))
	k.patch("releaseplanadmission/hypershift-nightly", "spec: {data: {mapping: {components: ["+list+"]}}}")
}

// expireToken makes the account anew, which ends the tokens of the old one.
func (k *tenant) expireToken() {
	k.ci("delete", "serviceaccount", "nightly-tagger")
	apply(k.sample(fivePods, "rbac-ci"))
}

func TestExpiredThenRotatedThenRenamedSecret(t *testing.T) {
	k := newTenant(t)
	k.expireToken()
	k.managed(fivePods, "bundles").failed("tag-image", "has expired or was revoked", ciSecret)

	k.setSecret(ciSecret, k.ciKubeconfig(k.taggerToken()))
	k.wantNightly(k.managed(singlePod, "bundles"), k.stream)

	k.kubectl("delete", "secret", ciSecret)
	k.setSecret("renamed", k.ciKubeconfig(k.taggerToken()))
	k.manual(singlePod, "ci-cluster-credentials-secret=renamed").failed("release", "has its own PipelineRun")
	for _, pipeline := range []string{fivePods, singlePod} {
		k.wantNightly(k.manual(pipeline, "ci-cluster-credentials-secret=renamed", "force=true"), k.stream)
	}
}

func TestPrivateRegistry(t *testing.T) {
	k := newTenant(t)
	private := sandbox.NewRegistry()
	private.Host = serve(private, authority)
	private.RequireLogin("robot", "made-up-password")
	store := "ociStorage=" + private.Host + "/team/artifacts"
	k.manual(fivePods, store, "caTrustConfigMapName=absent").failed("collect-data", "unknown authority", "trusted-ca")
	k.manual(fivePods, store).failed("collect-data", "link a push secret")

	k.kubectl("create", "secret", "docker-registry", "push", "--docker-server="+private.Host+"/team",
		"--docker-username=robot", "--docker-password=made-up-password")
	k.patch("serviceaccount/release-service-account", `secrets: [{name: push}]`)
	k.wantNightly(k.manual(fivePods, store), k.stream)
}

func TestTwoHundredComponents(t *testing.T) {
	t.Parallel()
	var built, mapped []string
	for i := range 200 {
		name := fmt.Sprint("component-", i)
		image := storage.Push("tenant/"+name, sandbox.Image{})
		built = append(built, component(name, image, sample.GitURL, sample.Repository.Tip()))
		const entry = `{name: %s, destination-imagestream: %s, release-version: 0.0.%d}`
		mapped = append(mapped, fmt.Sprintf(entry, name, sandbox.SampleStream, i))
	}
	for _, pipeline := range []string{fivePods, singlePod} {
		t.Run(pipeline, func(t *testing.T) {
			k := newTenant(t)
			streams.Watch(k.stream, "") // Components may share only a stream that no controller watches.
			k.setComponents(built...)
			k.setMapping(mapped...)
			run := k.managed(pipeline, "git")
			run.succeeded()
			tasktest.Equal(t, len(tagsOf(k.stream)), 200)
			tasktest.Equal(t, gjson.Get(run.result("tags"), "count").Int(), 200)
			for _, child := range run.children("taskruns") {
				tasktest.Equal(t, child.Get("status.results.#").Int(), child.Get("status.taskSpec.results.#").Int())
			}
		})
	}
}
