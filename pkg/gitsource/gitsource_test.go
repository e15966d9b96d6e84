package gitsource_test

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var servers = map[string]sandbox.GitOptions{
	"modern":                {},
	"v0":                    {Version0: true},
	"no-filters":            {NoFilters: true},
	"oldest":                {NoFilters: true, Version0: true},
	"references":            {ReferenceDeltas: true},
	"references-no-filters": {ReferenceDeltas: true, NoFilters: true},
	"references-oldest":     {ReferenceDeltas: true, NoFilters: true, Version0: true},
}

const oddName = `dir/it's "new"`

var longText = strings.Repeat("a line of the file\n", 200)

// bulky has a megabyte that neither History nor ReadFile needs, and commits and files that git stores as deltas.
func bulky(t *testing.T) *sandbox.Repository {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	files := map[string]string{"noise": string(noise), "dir/similar": longText + "more", oddName: longText}
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Message: longText, Tags: []string{"v1.0.0"}, Files: files},
		sandbox.Commit{Message: longText},
		sandbox.Commit{Message: longText, Files: map[string]string{oddName: "later"}},
	))
	runGit(repository, "repack -adf")
	return repository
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
	t.Parallel()
	repository, s, client := bulky(t), tasktest.Sandbox(t), gitsource.Client{}
	commit := repository.Commits[1]
	for name, options := range servers {
		t.Run(name, func(t *testing.T) {
			url, sent := s.Git.Serve(name, repository.Dir, options), countBytes(s)
			history, err := client.History(t.Context(), url+".git", commit)
			tasktest.NoError(t, err)
			tasktest.Equal(t, tasktest.Must(history.Describe(commit)).String(), "v1.0.0-1-g"+commit[:10])

			for path, want := range map[string]string{oddName: longText, "dir/similar": longText + "more"} {
				content, err := client.ReadFile(t.Context(), url, commit, path)
				tasktest.NoError(t, err)
				tasktest.Equal(t, string(content), want)
			}
			_, err = client.ReadFile(t.Context(), url, commit, "dir/absent")
			wantError(t, err, gitsource.ErrNoFile)
			_, err = client.ReadFile(t.Context(), url, strings.Repeat("1", 40), "noise")
			wantError(t, err, gitsource.ErrUnknownCommit)
			if !options.NoFilters && sent.Load() > 20_000 {
				t.Errorf("the server sent %d bytes, so other files came too", sent.Load())
			}
		})
	}
}

func withLogin(url, login string) string { return strings.Replace(url, "://", "://"+login+"@", 1) }

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	repository, s := bulky(t), tasktest.Sandbox(t)
	url := s.Git.Serve("team/private", repository.Dir, sandbox.GitOptions{User: "user", Password: "p@ss"})
	const otherHost = "https://user:other@git.example.com"
	for name, entries := range map[string][]string{
		"the server's entry": {otherHost, withLogin(s.Git.URL, "user:p%40ss")},
		"the longest path":   {withLogin(s.Git.URL+"/team", "user:other"), withLogin(url, "user:p%40ss")},
	} {
		client := gitsource.Client{CredentialsFile: s.WriteFile("credentials", []byte(strings.Join(entries, "\r\n")))}
		if _, err := client.History(t.Context(), url, repository.Tip()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err := gitsource.Client{}.History(t.Context(), url, repository.Tip())
	expect.Reason(t, err, reason.Forbidden, "401")
}

func TestCredentialStaysWithItsServer(t *testing.T) {
	t.Parallel()
	repository, first, second := bulky(t), tasktest.Sandbox(t), tasktest.Sandbox(t)
	second.Git.Serve("moved", repository.Dir, sandbox.GitOptions{User: "user", Password: "secret"})
	first.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, second.Git.URL+r.URL.RequestURI(), http.StatusFound)
	})
	url := withLogin(first.Git.URL, "user:secret") + "/moved"
	_, err := gitsource.Client{}.History(t.Context(), url, repository.Tip())
	expect.Reason(t, err, reason.Forbidden, "401")
	tasktest.Lacks(t, err.Error(), "user:secret")
}

func TestOnlyHTTPIsFollowed(t *testing.T) {
	t.Parallel()
	repository := bulky(t)
	urls := []string{repository.Dir, "file://" + repository.Dir, "git@git.invalid:a/b", "ext::true", "--upload-pack=true"}
	for _, url := range urls {
		_, err := gitsource.Client{}.History(t.Context(), url, repository.Tip())
		expect.Reason(t, err, reason.RequestFailed, "only well-formed http and https")
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	repository, client := bulky(t), gitsource.Client{AllowLocal: true}
	dir, tip := repository.Dir, repository.Tip()

	_, err := client.History(t.Context(), dir)
	expect.Reason(t, err, reason.RequestFailed, "no commit was named")
	_, err = client.History(t.Context(), dir, tip[:10])
	expect.Reason(t, err, reason.RequestFailed, "not a full commit id")
	_, err = client.ReadFile(t.Context(), dir, strings.Repeat("g", 40), "noise")
	expect.Reason(t, err, reason.RequestFailed, "not a full commit id")

	tree := tasktest.Must(repository.Git("rev-parse", "main^{tree}"))
	_, err = client.History(t.Context(), dir, tree)
	wantError(t, err, gitsource.ErrUnknownCommit)
	_, err = client.ReadFile(t.Context(), dir, tree, "noise")
	wantError(t, err, gitsource.ErrUnknownCommit)

	_, err = client.ReadFile(t.Context(), dir, tip, "dir")
	expect.Reason(t, err, reason.RequestFailed, "not a file")
	_, err = client.ReadFile(t.Context(), dir, tip, "noise/inside")
	expect.Reason(t, err, reason.RequestFailed, "goes through a file")
}

func TestBadAnswers(t *testing.T) {
	t.Parallel()
	const gitType = "application/x-git-upload-pack-advertisement"
	s, client := tasktest.Sandbox(t), gitsource.Client{Network: tasktest.Quick}
	for _, c := range []struct {
		status                  int
		contentType, body, want string
	}{
		{http.StatusTeapot, gitType, "0000", "the server answered 418"},
		{http.StatusOK, "text/html", "0000", "does not speak git's smart HTTP"},
		{http.StatusOK, gitType, "<html>", "not in git's protocol"},
		{http.StatusOK, gitType, "0009half", "ended early"},
		{http.StatusOK, gitType, "0008some", "ended early"},
		{http.StatusOK, gitType, "00000009half", "ended early"},
		{http.StatusOK, gitType, "000cERR busy", "the server said: busy"},
		{http.StatusOK, gitType, "0000", "too old"},
		{http.StatusOK, gitType, "000dversion 20000", "did not send a pack"},
	} {
		s.Intercept(func(_ string, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", c.contentType)
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		})
		_, err := client.History(t.Context(), s.Git.URL+"/any", strings.Repeat("1", 40))
		tasktest.ErrorContains(t, err, c.want)
	}
}

func TestCredentialIsSentOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	repository, s := bulky(t), tasktest.Sandbox(t)
	var sent atomic.Bool
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != "" {
			sent.Store(true)
		}
		next.ServeHTTP(w, r)
	})
	for _, options := range []sandbox.GitOptions{{}, {User: "user", Password: "secret"}} {
		url := withLogin(s.Git.Serve("any", repository.Dir, options), "user:secret")
		_, err := gitsource.Client{}.History(t.Context(), url, repository.Tip())
		tasktest.NoError(t, err)
		tasktest.Equal(t, sent.Load(), options.User != "")
	}
}

func TestMovedRepository(t *testing.T) {
	t.Parallel()
	repository, s := bulky(t), tasktest.Sandbox(t)
	url := s.Git.Serve("new", repository.Dir, sandbox.GitOptions{})
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/old/info/refs" {
			http.Redirect(w, r, url+"/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
			return
		}
		next.ServeHTTP(w, r)
	})
	_, err := gitsource.Client{}.History(t.Context(), s.Git.URL+"/old", repository.Tip())
	tasktest.NoError(t, err)
}

func TestServerThatOffersFiltersAndRefusesOurs(t *testing.T) {
	t.Parallel()
	repository := bulky(t)
	runGit(repository, "config uploadpackfilter.allow false")
	url := tasktest.Sandbox(t).Git.Serve("strict", repository.Dir, sandbox.GitOptions{})
	content, err := gitsource.Client{}.ReadFile(t.Context(), url, repository.Tip(), oddName)
	tasktest.NoError(t, err)
	tasktest.Equal(t, string(content), "later")
}
