package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Program is a main package, with all that it is built from.
type Program struct {
	Name, Package string
	// Hash covers its code, the versions of the modules that it imports, and the Go that go.mod asks for. It leaves out
	// tests and docs, and is the same on every machine.
	Hash string
	// sources are git's pathspecs for what Hash covers.
	sources []string
	// unsaved has, by absolute path, the content of each source that is to be read in place of the file's.
	unsaved map[string][]byte
}

// Version returns what the program reports when it is built for a release number.
func (p Program) Version(number string) string { return number + "+" + p.Hash[:12] }

// A listed package is what go list says of it.
type listed struct {
	ImportPath, Dir, Name                       string
	Standard, DepOnly                           bool
	GoFiles, IgnoredGoFiles, SFiles, EmbedFiles []string
	Deps                                        []string
	Module                                      *module
}

type module struct {
	Path, Version string
	// Dir is empty for a module that is vendored.
	Dir     string
	Main    bool
	Replace *module
}

var languageLines = regexp.MustCompile(`(?m)^(go|toolchain|godebug) .*`)

// Programs returns the main packages among those that the patterns match, by name.
func (c Checkout) Programs(ctx context.Context, patterns ...string) ([]Program, error) {
	return c.ProgramsWith(ctx, nil, patterns...)
}

// ProgramsWith is Programs as if the unsaved Go files, whose imports must be as before, had been written.
func (c Checkout) ProgramsWith(
	ctx context.Context, unsaved map[string][]byte, patterns ...string,
) (programs []Program, _ error) {
	goMod, err := os.ReadFile(c.Path("go.mod"))
	if err != nil {
		return nil, err
	}
	packages, err := c.list(ctx, patterns)
	if err != nil {
		return nil, err
	}
	changed := map[string][]byte{}
	for name, content := range unsaved {
		if saved, err := os.ReadFile(c.Path(name)); err == nil && !bytes.Equal(saved, content) {
			changed[c.Path(name)] = content
		}
	}
	hashes := map[string]string{}
	for importPath, p := range packages {
		if hashes[importPath], err = p.hash(changed); err != nil {
			return nil, err
		}
	}
	for _, importPath := range slices.Sorted(maps.Keys(packages)) {
		if main := packages[importPath]; main.Name == "main" && !main.DepOnly {
			program := Program{Name: path.Base(importPath), Package: importPath, unsaved: map[string][]byte{}}
			sum := sha256.New()
			fmt.Fprintf(sum, "%s\n", languageLines.FindAll(goMod, -1))
			for _, used := range append(main.Deps, importPath) {
				if p, isOutsideGo := packages[used]; isOutsideGo {
					fmt.Fprintln(sum, used, hashes[used])
					program.sources = append(program.sources, p.pathspecs()...)
					maps.Copy(program.unsaved, p.own(changed))
				}
			}
			program.Hash = fmt.Sprintf("%x", sum.Sum(nil))
			programs = append(programs, program)
		}
	}
	return programs, nil
}

// list returns the packages that the patterns match or import, but for the standard library's. It names the default
// platforms of the images, so that this machine's makes no difference.
func (c Checkout) list(ctx context.Context, patterns []string) (map[string]listed, error) {
	const fields = "ImportPath,Dir,Name,Standard,DepOnly,GoFiles,IgnoredGoFiles,SFiles,EmbedFiles,Deps,Module"
	args := append([]string{"list", "-deps", "-json=" + fields}, patterns...)
	packages := map[string]listed{}
	for _, architecture := range []string{"amd64", "arm64"} {
		out, err := c.run(ctx, []string{"GOOS=linux", "GOARCH=" + architecture}, "go", args...)
		if err != nil {
			return nil, err
		}
		for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
			var p listed
			if err := decoder.Decode(&p); err != nil {
				return nil, err
			}
			if other := packages[p.ImportPath]; !p.Standard {
				p.Deps, p.SFiles = union(p.Deps, other.Deps), union(p.SFiles, other.SFiles)
				p.EmbedFiles = union(p.EmbedFiles, other.EmbedFiles)
				packages[p.ImportPath] = p
			}
		}
	}
	return packages, nil
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// hash stands for the package's content. A module's version does that already, unless it is vendored.
func (p listed) hash(unsaved map[string][]byte) (string, error) {
	if from := cmp.Or(p.Module.Replace, p.Module); from.Version != "" && p.Module.Dir != "" {
		return from.Path + "@" + from.Version, nil
	}
	sum := sha256.New()
	for _, name := range slices.Concat(p.GoFiles, p.IgnoredGoFiles, p.SFiles, p.EmbedFiles) {
		if strings.HasSuffix(name, "_test.go") { // A build tag puts a test among the ignored files.
			continue
		}
		file := filepath.Join(p.Dir, name)
		content, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		if unsaved[file] != nil {
			content = unsaved[file]
		}
		fmt.Fprintf(sum, "%s %x\n", name, sha256.Sum256(content))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// own returns those of the files that are in the package's directory.
func (p listed) own(files map[string][]byte) map[string][]byte {
	own := maps.Clone(files)
	maps.DeleteFunc(own, func(file string, _ []byte) bool { return filepath.Dir(file) != p.Dir })
	return own
}

func (p listed) pathspecs() []string {
	dir := "." + strings.TrimPrefix(p.ImportPath, p.Module.Path)
	switch {
	case p.Module.Dir == "":
		dir = path.Join("vendor", p.ImportPath)
	case !p.Module.Main:
		return nil
	}
	specs := []string{":(glob)" + path.Join(dir, "*.go")}
	for _, name := range slices.Concat(p.SFiles, p.EmbedFiles) {
		specs = append(specs, ":(literal)"+path.Join(dir, name))
	}
	return specs
}

// Revision returns the last commit that changed a program's sources, with -dirty if they have changed since. So a
// commit of the lock, or of the docs, gives no new image. It is "" outside git.
func (c Checkout) Revision(ctx context.Context, p Program) string {
	sources := slices.Concat([]string{"--", "go.mod", ":(exclude,glob)**/*_test.go"}, p.sources)
	commit := c.Git(ctx, append([]string{"log", "-1", "--no-show-signature", "--format=%H"}, sources...)...)
	changes := c.Git(ctx, append([]string{"status", "--porcelain", "--untracked-files=all"}, sources...)...)
	if commit != "" && (changes != "" || len(p.unsaved) > 0) {
		return commit + "-dirty"
	}
	return commit
}
