package compat

import (
	"encoding/base64"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// jsonFacts lists the JSON fields of the library's types, and of all that the programs print.
func (b build) jsonFacts(t *testing.T) facts {
	f := b.jsonTags(t)
	printed := func(subject, arguments string) gjson.Result {
		outcome := b.run(t, subject+" -o json "+arguments)
		if !gjson.Valid(outcome.Stdout) {
			t.Fatalf("%s %s printed no JSON:\n%s%s", subject, arguments, outcome.Stdout, outcome.Log)
		}
		document := gjson.Parse(outcome.Stdout)
		f.addFields(subject, "", document)
		return document
	}
	printRunbookReports(t, printed)
	printRolloutReports(t, printed)
	printOverrideReports(t, printed)

	for _, report := range printed("nightshift rehearse", "-p dryRun=true").Get("tasks").Array() {
		for name, result := range report.Get("results").Map() {
			if value := gjson.Parse(result.Str); value.IsObject() {
				f.addFields("result "+name, "", value)
			}
		}
	}
	printed("nightshift rehearse", "-p ociStorage=empty")
	printed("nightshift rehearse", "-p destinationImagestream=team/unwatched")
	f.addFields("--print-interface", "", gjson.Parse(b.output(t, "tag-image --print-interface")))
	return f
}

// addFields adds the path and the type of each value in a document.
func (f *facts) addFields(subject, path string, value gjson.Result) {
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			f.addFields(subject, path+"[]", item)
		}
	case value.IsObject():
		for key, member := range value.Map() {
			f.addFields(subject, path+"."+key, member)
		}
	case value.IsBool():
		f.add(subject, "json %s is a boolean", path)
	case value.Type != gjson.Null:
		f.add(subject, "json %s is a %s", path, strings.ToLower(value.Type.String()))
	}
}

// A printer runs a command with more arguments, and returns its JSON. The runs are chosen to fill every field.
type printer func(command, arguments string) gjson.Result

func printRunbookReports(t *testing.T, printed printer) {
	s, sample := tasktest.History(t)
	konflux := " -n " + sandbox.SampleNamespace + " --kubeconfig " + konfluxKubeconfig(s)

	rejected := printed("nightshift status", ciFlag(s)).Get(`nightlies.#(state=="Rejected").tag`).Str
	printed("nightshift status", rejected+ciFlag(s)+" --prow-storage "+s.Controller.URL)
	printed("nightshift status", "--latest-accepted"+ciFlag(s))
	printed("nightshift status", "--controller "+s.Controller.URL)
	printed("nightshift changelog", "latest "+rejected+ciFlag(s))
	printed("nightshift gate lint", s.WriteFile("config", []byte(`{"name": ""}`)))

	expiring := "a." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 4000000000}`)) + ".c"
	s.CI.Grant(expiring, sandbox.Rule("*", "image.openshift.io", "*"))
	printed("nightshift rotate-kubeconfig", s.WriteFile("new", s.CI.Kubeconfig(expiring))+konflux)

	s.Konflux.Patch("Release", `status: {artifacts: {nightlies: [{component: a, imagestream: b/c, tag: d, image: e}]}}`)
	printed("nightshift release", sample.References.Snapshot+konflux)
	s.Konflux.Delete("Release")
	printed("nightshift release", sample.References.Snapshot+konflux)

	s.Konflux.Delete("ReleasePlan")
	printed("nightshift doctor", konflux)
}

const oldIndex, newIndex = "example.com/index:1", "example.com/index:2"

// startHub makes the Konflux cluster a hub, whose agent is at work and whose OLM has installed ACM. The image old is
// in oldIndex and runs, and the image next is in newIndex.
func startHub(t *testing.T, s *sandbox.Sandbox, old, next string) acm.OLM {
	hub := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	agent, node := &acm.Agent{Hub: hub, Hosting: hub, Cluster: "local-cluster", Default: old}, acm.Node{Cluster: hub}
	agent.Install()
	t.Cleanup(acm.Run(20*time.Millisecond, agent.Step, node.Step))
	olm := acm.OLM{Hub: hub, Indexes: map[string]string{oldIndex: old, newIndex: next}}
	olm.Install(oldIndex)
	return olm
}

func printRolloutReports(t *testing.T, printed printer) {
	s, sample := tasktest.History(t)
	startHub(t, s, sample.Image, sample.PushOperator(s.Registry, sample.Repository.Commits[118]))
	hub := " --kubeconfig " + konfluxKubeconfig(s)
	latest := " --nightly latest" + ciFlag(s) + hub

	printed("nightshift rollout configmap", "--cluster local-cluster --settle 0"+latest)
	printed("nightshift rollout undo", "--cluster local-cluster --settle 0"+hub)
	printed("nightshift rollout resubscribe", "--dry-run --catalog "+acm.Catalog.Name+"="+newIndex+latest)

	const bundle = "../../../pkg/bundle/testdata/bundle"
	addon := t.TempDir()
	for _, dir := range []string{"main", "multicluster-engine"} {
		tasktest.NoError(t, os.CopyFS(filepath.Join(addon, dir, "2.10.5"), os.DirFS(bundle)))
	}
	printed("nightshift rollout addon", addon+" --dry-run --from "+sample.Repository.Commits[114]+latest)
	printed("nightshift rollout bundle", addon+"/main/2.10.5 --dry-run --version 2.11.0"+latest)
	printed("nightshift rollout manifest", addon+"/main/2.10.5/extras/2.10.5.json --dry-run"+latest)
}

func printOverrideReports(t *testing.T, printed printer) {
	dir := tasktest.Dir(t, map[string]string{
		"base":      "platforms: {}",
		"overrides": `platforms: {aws: {overrides: [{version: 4.20.1, cpoImage: "example.com/cpo:fix"}]}}`,
		"cluster.yaml": `
{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster, metadata: {namespace: a, name: b},
 spec: {platform: {type: AWS}, release: {image: "example.com/release:4.20.1-multi"}}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: a-b, name: pod, labels: {app: control-plane-operator}},
 spec: {containers: [{name: control-plane-operator, image: "example.com/cpo:old"}]}, status: {phase: Running}}`,
	})
	file := "--file " + dir + "/overrides"
	printed("cpo-override-check", file+" --offline --base "+dir+"/base")
	printed("nightshift cpo resolve", file+" aws 4.20.1")
	printed("nightshift cpo verify", file+" a/b -f "+dir)
}

// jsonTags lists the JSON names of the fields of the library's exported types. An alias has the fields
// of the type that it stands for.
func (b build) jsonTags(t *testing.T) (f facts) {
	definitions, exported := map[string]ast.Expr{}, []string{}
	for _, pattern := range []string{"pkg/*/*/*.go", "pkg/*/*.go", "images/*.go"} {
		for _, path := range tasktest.Must(filepath.Glob(b.root.Path(pattern))) {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			tasktest.NoError(t, err)
			for node := range ast.Preorder(file) {
				declared, ok := node.(*ast.TypeSpec)
				if !ok || !declared.Name.IsExported() {
					continue
				}
				name := file.Name.Name + "." + declared.Name.Name
				definitions[name] = declared.Type
				if !strings.Contains(path, "/pkg/internal/") {
					exported = append(exported, name)
				}
			}
		}
	}
	for _, name := range exported {
		definition := definitions[name]
		if aliased, found := definitions[types.ExprString(definition)]; found {
			definition = aliased
		}
		f.addTags("type "+name, definition)
	}
	return f
}

func (f *facts) addTags(subject string, declared ast.Expr) {
	for node := range ast.Preorder(declared) {
		field, ok := node.(*ast.Field)
		if !ok || field.Tag == nil || len(field.Names) == 0 {
			continue
		}
		name, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
		if name != "" && name != "-" {
			f.add(subject, "field %s is %s in json", field.Names[0], name)
		}
	}
}
