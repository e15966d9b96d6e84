package cli_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (f *wavesFixture) relabel(cluster, env string) {
	managed := f.Konflux.Get("cluster.open-cluster-management.io", "managedclusters", kube.Ref{Name: cluster})
	managed.SetLabels(map[string]string{"env": env})
	f.Konflux.Put(managed)
}

// detach removes a cluster's addon. Its namespace on the hub stays for a while.
func (f *wavesFixture) detach(cluster string) {
	addons := f.Konflux.List("ManagedClusterAddOn")
	f.Konflux.Delete("ManagedClusterAddOn")
	for _, addon := range addons {
		if addon.GetNamespace() != cluster {
			f.Konflux.Put(addon)
		}
	}
}

func TestUndoAsksBeforeItReplacesNodesAgain(t *testing.T) {
	for name, agree := range map[string]struct{ answer, flag string }{"yes": {answer: "y\n"}, "--yes": {flag: " --yes"}} {
		t.Run(name, func(t *testing.T) {
			f := newWavesFixture(t)
			f.setWaves(twoWaves + "onFailure: undo")
			image := f.push("a", acm.ReplacesNodesQuietly)
			f.fleet.Member("canary").AsOwner(func(tenants *acm.Tenants) { tenants.Delete(acm.Tenant.Name) })
			f.change("configmap --image "+image).Failed(t, 1, "is replacing its nodes", "it is not undone")

			line := "rollout undo --settle 0 --cluster canary,prod-1 --image " + image + f.hub + f.proxy
			for _, answer := range []string{"", "n\n"} {
				asked := nightshift(t, answer, line)
				asked.Failed(t, 1, "cluster prod-1", "give --yes")
				tasktest.Contains(t, asked.Log, "replaced tenants' nodes on prod-1, and", "Go ahead?")
				tasktest.Equal(t, asked.Stdout, "canary: verified\nprod-1: failed\n")
				f.wantRunning(f.fleet.Default, "canary")
				tasktest.Equal(t, f.fleet.Member("prod-1").NodeReplacements(), 1)
			}
			tasktest.Lacks(t, nightshift(t, "", line+" --dry-run").Log, "Go ahead?")
			nightshift(t, agree.answer, line+agree.flag).Succeeded(t)
			f.wantRunning(f.fleet.Default, "prod-1")
			tasktest.Equal(t, f.fleet.Member("prod-1").NodeReplacements(), 2)
		})
	}
}

func TestUndoFindsAReplacementThatNoRunHasSeen(t *testing.T) {
	f := newWavesFixture(t)
	image, canary := f.push("a", acm.ReplacesNodes), f.fleet.Member("canary")
	canary.SetAgent(0, true)
	f.change("configmap --timeout 1ms --image "+image).Failed(t, 3, "the agent")
	canary.SetAgent(0, false)
	f.change("undo").Failed(t, 1, "give --yes")
	f.wantRunning(image, "canary")
}

func TestTheWaysBackGoByTheHubsRecords(t *testing.T) {
	for _, way := range []string{"undo", "clear"} {
		t.Run(way, func(t *testing.T) {
			f := newWavesFixture(t)
			f.fleet.Add("prod-3", "env: prod")
			image := f.push("a", 0)
			// The waves find this one with the image already.
			output(t, "rollout configmap --settle 0 --cluster prod-2 --image "+image+f.hub+f.proxy)
			f.change("configmap --image " + image).Succeeded(t)
			for _, name := range []string{"prod-1", "prod-2", "prod-3"} {
				f.relabel(name, "frozen")
			}
			f.detach("canary")

			status := output(t, "rollout status -o json"+f.hub+f.proxy+f.waves)
			tasktest.Equal(t, pick(status, "clusters.#.cluster"), `["canary","prod-1","prod-2","prod-3"]`)
			for range 2 {
				back := f.change(way)
				back.Succeeded(t, "canary: its override is restored, but it has left the hub")
				tasktest.Equal(t, back.Stdout, "canary: skipped\nprod-1: verified\nprod-2: verified\nprod-3: verified\n")
			}
			f.wantRunning(f.fleet.Default, "prod-1", "prod-2", "prod-3")
		})
	}
}

func TestAWayBackNeedsNoContextForAClusterThatHasLeft(t *testing.T) {
	f := newWavesFixture(t)
	f.setWaves("waves: [{name: all, clusters: [canary, prod-1]}]")
	f.change("configmap --image " + f.push("a", 0)).Succeeded(t)
	f.detach("canary")

	config := bytes.ReplaceAll(f.Konflux.Kubeconfig(sandbox.AdminToken), []byte(": sandbox\n"), []byte(": prod-1\n"))
	server := f.Konflux.Client(sandbox.AdminToken, tasktest.Quick).Server()
	config = bytes.ReplaceAll(config, []byte(server), []byte(strings.Fields(f.proxy)[1]+"/prod-1"))
	f.proxy = " --hosting-kubeconfig " + f.WriteFile("hosting", config)
	f.change("undo").Succeeded(t, "it has left the hub")
	f.wantRunning(f.fleet.Default, "prod-1")
}

func TestAWayBackNamesTheClustersOfAWaveThatTheFileLacks(t *testing.T) {
	f := newWavesFixture(t)
	f.change("configmap --image " + f.push("a", 0)).Succeeded(t)
	f.relabel("prod-1", "frozen")
	f.setWaves(strings.Replace(twoWaves, "name: rest", "name: production", 1))
	f.change("undo").Succeeded(t, "prod-1 (wave rest)", "--cluster")
	f.wantRunning(f.fleet.Default, "canary", "prod-2")
}

func TestClearInWavesStopsAtAnImageThatDoesNotStart(t *testing.T) {
	f := newWavesFixture(t)
	image := f.push("a", 0)
	f.change("configmap --image " + image).Succeeded(t)
	f.fleet.SetEffect(f.fleet.Default, acm.Crashes)
	for range 2 {
		f.change("clear --timeout 1s").Failed(t, 1, "wave canary", "keeps crashing", "no later wave was cleared")
		f.wantRunning(image, "prod-1", "prod-2")
	}
	named := "rollout clear --settle 0 --timeout 1s --cluster prod-1 prod-2" + f.hub + f.proxy
	nightshift(t, "", named).Failed(t, 1, "keeps crashing")
	f.wantRunning(f.fleet.Default, "prod-1", "prod-2")
}

func TestClearInWavesStopsAtAWaveThatItCannotSee(t *testing.T) {
	f := newWavesFixture(t)
	image := f.push("a", 0)
	f.change("configmap --image " + image).Succeeded(t)
	nightshift(t, "", "rollout clear"+f.hub+f.waves).Failed(t, 3, "canary: requested, not verified", "no later wave")
	f.wantRunning(f.fleet.Default, "canary")
	f.wantRunning(image, "prod-1", "prod-2")
}

func TestNothingRefusesAClear(t *testing.T) {
	f := newWavesFixture(t)
	f.change("configmap --image " + f.push("a", 0)).Succeeded(t)
	f.change("configmap --image "+f.push("b", acm.SickensTenants)).Failed(t, 1, "hurt the tenants")
	f.Konflux.Patch("Lease", "spec: {holderIdentity: another/run, leaseDurationSeconds: 3600}")
	f.Konflux.Grant("narrow", hubRules(t, "leases")...)
	for _, name := range []string{"canary", "prod-1", "prod-2"} {
		f.fleet.Member(name).Grant("narrow", hubRules(t, "hostedclusters", "machinedeployments")...)
	}
	f.WriteFile("hub", f.Konflux.Kubeconfig("narrow"))
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server != "konflux" {
			t.Errorf("the %s was asked for %s", server, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	f.change("clear").Succeeded(t)
	f.wantRunning(f.fleet.Default, "canary", "prod-1", "prod-2")
}

func TestClearStopsARolloutThatIsUnderWay(t *testing.T) {
	f := newWavesFixture(t)
	f.setWaves(strings.Replace(twoWaves, "1ms", "3s", 1))
	image, ended := f.push("a", 0), make(chan tasktest.Outcome)
	go func() { ended <- f.change("configmap --image " + image) }()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(jsonOf(f.Konflux.List("ConfigMap")), "verifiedSince"); {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the soak did not begin")
		}
	}
	f.change("clear").Succeeded(t)
	(<-ended).Failed(t, 1, "changed the override")
	f.wantRunning(f.fleet.Default, "canary", "prod-1", "prod-2")
}
