package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
)

type dist struct {
	Version      string `env:"VERSION"`
	OS           string `env:"GOOS"`
	Architecture string `env:"GOARCH"`
}

func (d dist) Run(ctx context.Context, root checkout.Checkout, term console) error {
	lock, err := images.ReadLock(root.Path(images.LockFile))
	if err != nil {
		return err
	}
	number, err := lock.NextVersion(d.Version)
	if err != nil {
		return err
	}
	platform := catalog.Platform{OS: cmp.Or(d.OS, runtime.GOOS), Architecture: cmp.Or(d.Architecture, runtime.GOARCH)}
	name, archive, err := catalog.Archive(ctx, root, number, platform)
	if err != nil {
		return err
	}
	if err := (manifest.Files{name: archive}).Write(ctx, root.Path("dist")); err != nil {
		return err
	}
	return term.print(ctx, "dist/"+name+"\n")
}

type release struct {
	publish
	Archives string `env:"ARCHIVES" default:"linux/amd64,linux/arm64,darwin/amd64,darwin/arm64"`
}

// Run packs the archives last, so that the Tasks which the command embeds have the published images.
func (r release) Run(ctx context.Context, c *catalog.Catalog, term console) error {
	platforms, badPlatform := catalog.ParsePlatforms(r.Archives, "linux", "darwin")
	number, badVersion := c.Lock.NextVersion(r.Version)
	notes, noNotes := catalog.ChangelogSection(c.Root, number)
	if err := cmp.Or(badPlatform, badVersion, noNotes); err != nil {
		return err
	}
	r.Out = ""
	if err := r.publish.Run(ctx, c, term); err != nil {
		return err
	}
	files := manifest.Files{
		"notes.md":           fmt.Appendf(nil, "The catalog is `%s`.\n\n%s\n", c.Lock.Catalog, notes),
		"assets/catalog.txt": []byte(c.Lock.Catalog + "\n"),
	}
	checksums := fmt.Appendf(nil, "%x  catalog.txt\n", sha256.Sum256(files["assets/catalog.txt"]))
	for _, platform := range platforms {
		fmt.Fprintln(term.log, "Packing the archive for", platform)
		name, archive, err := catalog.Archive(ctx, c.Root, number, platform)
		if err != nil {
			return err
		}
		files["assets/"+name], checksums = archive, fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	files["assets/checksums.txt"] = checksums
	dir := c.Root.Path("dist", "release")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return files.Write(ctx, dir)
}
