package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestReleaseCheck(t *testing.T) {
	y := newToy(t)
	y.refuses("greet-world has never been published", "release-check")
	y.serveModule("v1.0.0", "v1.0.1")
	y.write("pkg/hand/uses.go", "package hand\n\nimport _ \"example.com/glove\"\n")
	y.write("go.mod", "module "+module+"\n\ngo 1.25\n\nrequire example.com/glove v1.0.0\n")
	y.write("pkg/hand/text.go", "package hand\n\nimport _ \"embed\"\n\n//go:embed text.txt\nvar Text string\n")
	y.write("pkg/hand/text.txt", "a")
	y.write("pkg/hand/hand_arm64.go", "package hand\n\nimport _ \""+module+"/pkg/arm\"\n")
	y.write("pkg/arm/arm.go", "package arm\n\nconst Length = 1\n")
	y.must("publish")
	y.commit()
	y.must("generate")
	tasktest.Equal(t, y.changes(), "")

	for _, path := range []string{"README.md", "pkg/hand/README.md", "pkg/hand/testdata/a.go", "pkg/unused/unused.go"} {
		y.write(path, "package unused\n")
	}
	y.write("pkg/hand/hand_test.go", "package hand\n")
	y.write("pkg/hand/long_test.go", "//go:build long\n\npackage hand\n")
	y.replace(toyPipeline, "This comment stays", "Another comment")
	y.must("release-check")
	y.commit()

	const wave, greet = "wave has changed", "greet-world has changed"
	for _, c := range []struct{ path, from, to, named, spared string }{
		{"tasks/greet-world/main.go", "syscall.Write(1", "syscall.Write(0+1", greet, wave},
		{"pkg/hand/hand.go", "const", "var", wave, greet},
		{"pkg/hand/text.txt", "a", "b", wave, greet},
		{"pkg/arm/arm.go", "1", "2", wave, greet},
		{"go.mod", "v1.0.0", "v1.0.1", wave, greet},
		{"go.mod", "go 1.25", "go 1.26", greet, "pipelines/"},
		{toyPipeline, "name: greet,", "name: hail,", "pipelines/nightly-release-tag has changed", greet},
	} {
		y.replace(c.path, c.from, c.to)
		outcome := y.run(t.Context(), "release-check")
		tasktest.Equal(t, outcome.Code, 1)
		tasktest.Contains(t, outcome.Log, c.named)
		tasktest.Lacks(t, outcome.Log, c.spared)
		y.git("checkout -q .")
	}
}

// A fork's own task is missing from the list of tasks that a merge brings, and that list is compiled into every task.
func TestPublishWithoutGenerate(t *testing.T) {
	y := newToy(t)
	y.write("pkg/task/catalog_generated.go", "package task\n\nvar catalogSettings = map[string][]string{}\n")
	y.write("pkg/task/init.go", "package task\n\nfunc init() { println(len(catalogSettings), \"tasks\") }\n")
	y.write("pkg/hand/uses.go", "package hand\n\nimport _ \""+module+"/pkg/task\"\n")
	y.commit()
	printed := y.must("publish")
	y.must("release-check")
	tasktest.Equal(t, y.must("publish"), printed)
}

func TestReleaseCheckSeesAPatchToVendoredCode(t *testing.T) {
	y := newToy(t)
	y.serveModule("v1.0.0")
	y.write("pkg/hand/uses.go", "package hand\n\nimport _ \"example.com/glove\"\n")
	y.write("go.mod", "module "+module+"\n\ngo 1.25\n\nrequire example.com/glove v1.0.0\n")
	tasktest.Command(t, os.Environ(), "sh", "-c", "go mod tidy && go mod vendor")
	t.Setenv("GOFLAGS", "")
	y.must("publish")
	y.must("release-check")
	y.write("vendor/example.com/glove/glove.go", "package glove\n\nconst Patched = true\n")
	y.refuses("wave has changed", "release-check")
}

// serveModule makes versions of the module example.com/glove, for the go command to take from a directory.
func (y toy) serveModule(versions ...string) {
	files := map[string]string{}
	for _, version := range versions {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		file := tasktest.Must(archive.Create("example.com/glove@" + version + "/glove.go"))
		tasktest.Must(file.Write([]byte("package glove")))
		tasktest.NoError(y.t, archive.Close())
		base := "example.com/glove/@v/" + version
		files[base+".zip"], files[base+".mod"] = packed.String(), "module example.com/glove\n"
		files[base+".info"] = `{"Version": "` + version + `"}`
	}
	y.t.Setenv("GOPROXY", "file://"+tasktest.Dir(y.t, files))
	y.t.Setenv("GOMODCACHE", filepath.Join(y.t.TempDir(), "modules"))
	y.t.Setenv("GOSUMDB", "off")
	y.t.Setenv("GOFLAGS", "-mod=mod -modcacherw")
}
