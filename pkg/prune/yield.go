package prune

import (
	"context"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
)

const (
	// deletesAtOnce take a few seconds on a slow server.
	deletesAtOnce = 10
	// mostLooks keeps the work from growing as the square of the tags, since each look reads them all. On a slow
	// server, a tenth of a full stream takes under a minute.
	mostLooks = 10
	// timeToImport is how long one import is waited for. One that takes longer may have hung.
	timeToImport = time.Minute
)

// yieldToImports waits for the imports that are under way, each only once. The server refuses an import's result if the
// stream has changed since the import began, so deletes that follow each other would keep it from ever ending.
func (j Job) yieldToImports(ctx context.Context, waitedFor map[string]bool) error {
	end := time.Now().Add(timeToImport)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		current, err := imagestream.Get(ctx, j.Source.CI, j.Source.Imagestream)
		if err != nil || current.Full() { // In a full stream, the imports wait for these deletes.
			return err
		}
		isWaiting := false
		for _, tag := range current.Tags {
			if !tag.HasImage && tag.Failure == "" && !waitedFor[tag.Name] {
				isWaiting, waitedFor[tag.Name] = true, time.Now().After(end)
			}
		}
		if !isWaiting {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
