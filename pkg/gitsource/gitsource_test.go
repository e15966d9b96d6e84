package gitsource_test

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// bulky has a megabyte that neither question needs.
func bulky(t *testing.T) *sandbox.Repository {
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	text := strings.Repeat("a line of the file\n", 200)
	return tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Tags: []string{"v1.0.0"}, Files: map[string]string{"noise": string(noise), "dir/similar": text + "more", "dir/it's \"new\"": text}},
		sandbox.Commit{}, sandbox.Commit{Files: map[string]string{"dir/it's \"new\"": "later"}}))
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func countBytes(s *sandbox.Sandbox) *atomic.Int64 {
	sent := new(atomic.Int64)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(countingWriter{w, sent}, r)
	})
	return sent
}

func TestEveryKindOfServer(t *testing.T) {
	repository, s := bulky(t), tasktest.Sandbox(t)
	client := gitsource.Client{CredentialsFile: s.WriteFile("credentials", []byte(
		"https://user:other@git.example.com\r\n"+strings.Replace(s.Git.URL, "://", "://user:p%40ss@", 1)+"\r\n"))}
	for name, options := range map[string]sandbox.GitOptions{
		"modern": {}, "v0": {Version0: true}, "no-filters": {NoFilters: true}, "oldest": {NoFilters: true, Version0: true},
		"private": {User: "user", Password: "p@ss"},
	} {
		t.Run(name, func(t *testing.T) {
			url, commit, sent := s.Git.Serve(name, repository.Dir, options), repository.Commits[1], countBytes(s)
			history, err := client.History(t.Context(), url+".git", commit)
			tasktest.NoError(t, err)
			tasktest.Equal(t, tasktest.Must(history.Describe(commit)).String(), "v1.0.0-1-g"+commit[:10])

			content, err := client.ReadFile(t.Context(), url, commit, `dir/it's "new"`)
			tasktest.NoError(t, err)
			tasktest.Equal(t, string(content), strings.Repeat("a line of the file\n", 200))
			if _, err := client.ReadFile(t.Context(), url, commit, "dir/absent"); !errors.Is(err, gitsource.ErrNoFile) {
				t.Errorf("got %v, want ErrNoFile", err)
			}
			if _, err := client.ReadFile(t.Context(), url, strings.Repeat("1", 40), "noise"); !errors.Is(err, gitsource.ErrUnknownCommit) {
				t.Errorf("got %v, want ErrUnknownCommit", err)
			}
			if !options.NoFilters && sent.Load() > 20_000 {
				t.Errorf("the server sent %d bytes, so other files came too", sent.Load())
			}
		})
	}
}

func TestCredentialStaysWithItsServer(t *testing.T) {
	repository, first, second := bulky(t), tasktest.Sandbox(t), tasktest.Sandbox(t)
	second.Git.Serve("moved", repository.Dir, sandbox.GitOptions{User: "user", Password: "secret"})
	first.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, second.Git.URL+r.URL.RequestURI(), http.StatusFound)
	})
	_, err := gitsource.Client{}.History(t.Context(), strings.Replace(first.Git.URL, "://", "://user:secret@", 1)+"/moved", repository.Tip())
	tasktest.ErrorContains(t, err, "401")
	tasktest.Lacks(t, err.Error(), "user:secret")
}

func TestOnlyHTTPIsFollowed(t *testing.T) {
	repository := bulky(t)
	for _, url := range []string{repository.Dir, "file://" + repository.Dir, "git@git.invalid:a/b", "ext::true", "--upload-pack=true"} {
		_, err := gitsource.Client{}.History(t.Context(), url, repository.Tip())
		tasktest.ErrorContains(t, err, "only well-formed http and https")
	}
}
