// Package citest has a loopback stand-in for the comment APIs of GitHub and GitLab.
package citest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The tokens that a Forge knows. GitHub's GET /user answers only to PersonToken.
const (
	JobToken      = "job-t0ken"
	AppToken      = "app-t0ken"
	PersonToken   = "person-t0ken"
	ReadOnlyToken = "fork-t0ken"
)

var accounts = map[string]Account{
	JobToken: {1, "github-actions[bot]"}, ReadOnlyToken: {1, "github-actions[bot]"}, AppToken: {2, "deployer[bot]"}, PersonToken: {3, "ada"},
}

// Account is an author.
type Account struct {
	ID    int    `json:"id"`
	Login string `json:"login,omitempty"`
}

// Note is a comment. GitHub's have a User, and GitLab's an Author.
type Note struct {
	ID     int      `json:"id"`
	Body   string   `json:"body"`
	User   *Account `json:"user,omitempty"`
	Author *Account `json:"author,omitempty"`
}

// Forge serves pull request 7 of Acme/deploy at URL, and merge request 7 of
// project 42 at URL/api/v4. A page holds two comments.
type Forge struct {
	URL string

	mu           sync.Mutex
	notes        []Note
	lastID       int
	lost, failed int
}

// Start serves a request without comments until the test ends.
func Start(t testing.TB) *Forge {
	const issues, notes = "/repos/Acme/deploy/issues", "/api/v4/projects/42/merge_requests/7/notes"
	f, mux := &Forge{}, http.NewServeMux()
	for route, handle := range map[string]func(*http.Request, http.Header, Account) (int, any){
		"GET /user": f.user, "GET /api/v4/user": f.user, "POST /graphql": f.viewer,
		"GET " + issues + "/7/comments": f.list, "GET " + notes: f.list,
		"POST " + issues + "/7/comments": f.create, "POST " + notes: f.create,
		"PATCH " + issues + "/comments/{id}": f.edit, "PUT " + notes + "/{id}": f.edit,
		"DELETE " + issues + "/comments/{id}": f.edit, "DELETE " + notes + "/{id}": f.edit,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			if isGitLab(r) {
				token = r.Header.Get("Private-Token")
			}
			status, answer := http.StatusUnauthorized, any("bad credentials: "+token)
			if token == ReadOnlyToken && r.Method != http.MethodGet && r.URL.Path != "/graphql" {
				status = http.StatusForbidden
			} else if who, known := accounts[token]; known {
				status, answer = handle(r, w.Header(), who)
			}
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(answer)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

// Notes returns the comments, oldest first.
func (f *Forge) Notes() []Note {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.notes)
}

// FailPosts answers the next new comments with 502: some without saving them, and then some after.
func (f *Forge) FailPosts(unsaved, saved int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failed, f.lost = unsaved, saved
}

func isGitLab(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/v4/") }

func (*Forge) user(r *http.Request, _ http.Header, who Account) (int, any) {
	if !isGitLab(r) && strings.HasSuffix(who.Login, "[bot]") {
		return http.StatusForbidden, "Resource not accessible by integration"
	}
	return http.StatusOK, who
}

func (*Forge) viewer(_ *http.Request, _ http.Header, who Account) (int, any) {
	return http.StatusOK, json.RawMessage(fmt.Sprintf(`{"data":{"viewer":{"login":%q}}}`, who.Login))
}

func (f *Forge) list(r *http.Request, header http.Header, _ Account) (int, any) {
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	page = max(page, 1)
	switch {
	case 2*page >= len(f.notes):
	case isGitLab(r):
		header.Set("X-Next-Page", strconv.Itoa(page+1))
	default:
		header.Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	return http.StatusOK, f.notes[min(2*page-2, len(f.notes)):min(2*page, len(f.notes))]
}

func (f *Forge) create(r *http.Request, _ http.Header, who Account) (int, any) {
	f.lastID++
	n := Note{ID: f.lastID, User: &who}
	if isGitLab(r) {
		n.User, n.Author = nil, &Account{ID: who.ID}
	}
	if json.NewDecoder(r.Body).Decode(&n) != nil || n.Body == "" {
		return http.StatusUnprocessableEntity, nil
	}
	f.failed--
	if f.failed >= 0 {
		return http.StatusBadGateway, nil
	}
	f.notes = append(f.notes, n)
	f.lost--
	if f.lost >= 0 {
		return http.StatusBadGateway, nil
	}
	return http.StatusCreated, n
}

// edit lets anyone who can write change any comment, as maintainers can.
func (f *Forge) edit(r *http.Request, _ http.Header, _ Account) (int, any) {
	i := slices.IndexFunc(f.notes, func(n Note) bool { return strconv.Itoa(n.ID) == r.PathValue("id") })
	switch {
	case i < 0:
		return http.StatusNotFound, nil
	case r.Method == http.MethodDelete:
		f.notes = slices.Delete(f.notes, i, i+1)
		return http.StatusNoContent, nil
	case json.NewDecoder(r.Body).Decode(&f.notes[i]) != nil:
		return http.StatusUnprocessableEntity, nil
	}
	return http.StatusOK, f.notes[i]
}
