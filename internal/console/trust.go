package console

import (
	"crypto/subtle"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const contentPolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
	"object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// CheckAddress refuses an address that another machine could reach.
func CheckAddress(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is not a host and a port, such as 127.0.0.1:8080", address)
	}
	if !isLoopback(host) {
		return fmt.Errorf("the console serves only loopback, not %q; use 127.0.0.1:PORT, and from another machine a tunnel such as ssh -L", address)
	}
	return nil
}

// isLoopback is true only of hosts that no DNS answer can move. That is what stops a
// rebinding attack; the port adds nothing to it, and a tunnel changes it.
func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ServeHTTP refuses what is not the console's own, and serves the rest.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	isAPI := r.URL.Path == "/api" || strings.HasPrefix(r.URL.Path, "/api/")
	switch {
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "the console answers only to a loopback address; open the one that it printed", http.StatusForbidden)
	case fromElsewhere(r):
		http.Error(w, "the console answers only its own page", http.StatusForbidden)
	case isAPI && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.token)) != 1:
		header.Set("WWW-Authenticate", "Bearer")
		http.Error(w, "the token is missing or out of date; open the address that the command printed", http.StatusUnauthorized)
	case isAPI:
		c.api.ServeHTTP(w, r)
	default:
		c.servePage(w, r)
	}
}

// fromElsewhere lets another site do one thing, which is to link to the page.
func fromElsewhere(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return true
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return r.Method != http.MethodGet || r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Mode") != "navigate" || r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (c *Console) servePage(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "index.html"
	}
	switch info, err := fs.Stat(c.config.Page, name); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the page can only be read", http.StatusMethodNotAllowed)
	case err != nil || info.IsDir():
		http.NotFound(w, r)
	default:
		http.ServeFileFS(w, r, c.config.Page, name)
	}
}
