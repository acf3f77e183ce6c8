package transcript

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file records the peer's dealings with a server that wants a bearer token.

// AlteredToken starts the entry of Stream.Altered for a request with another token. The value of the token option follows.
const AlteredToken = "token:"

// OtherToken returns what the request had in place of the user's token, if nothing else of it was altered.
func (st *Stream) OtherToken() string {
	if st == nil || len(st.Altered) != 1 || !strings.HasPrefix(st.Altered[0], AlteredToken) {
		return ""
	}
	return st.Altered[0][len(AlteredToken):]
}

// BearerToken returns the bearer token of a request, or "".
func BearerToken(header http.Header) string {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// challengePart matches a scheme, or a parameter with its value. A value that lacks its quotes is read all the same, as clients do.
var challengePart = regexp.MustCompile(`([\w-]+)(?:\s*(=)\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)

// BearerChallenge returns the parameters of the Bearer challenge in a response, or nil if it has none.
func BearerChallenge(header http.Header) (params map[string]string) {
	inBearer := false
	for _, part := range challengePart.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ", "), -1) {
		if part[2] == "" {
			inBearer = strings.EqualFold(part[1], "Bearer")
		}
		if inBearer && params == nil {
			params = map[string]string{}
		}
		if inBearer && part[2] != "" {
			params[strings.ToLower(part[1])] = strings.ReplaceAll(part[3], `\`, "") + part[4]
		}
	}
	return params
}

// NamedMetadata returns the URL of the protected resource metadata that the response names, or "".
func (st *Stream) NamedMetadata() string { return BearerChallenge(st.Response)["resource_metadata"] }

// ResourceMetadataPaths returns the well-known URIs of an endpoint's metadata, in the order in which a client tries them.
func ResourceMetadataPaths(endpoint *url.URL) []string {
	return slices.Compact([]string{ResourceMetadataPath + strings.TrimSuffix(endpoint.EscapedPath(), "/"), ResourceMetadataPath})
}

// A Discovery is the peer's search for a server's protected resource metadata.
type Discovery struct {
	Session  *Session
	Endpoint *url.URL
	// Named is what the server's challenge points to, if it does. Only the path is taken: the peer dials nothing but the target.
	Named          *Document
	NamedElsewhere bool
	WellKnown      []*Document
	// Issuer is the metadata of an authorization server on the same origin. It is fetched only while the target is learned.
	Issuer *Document
}

// A Document is the response to a GET. Its status is zero if none came.
type Document struct {
	Moment
	Path   string
	Status int
	// Value is the body, if the status is 200 and that is a JSON object.
	Value *jsontree.Value
}

// Conclusive reports whether a client would get the same answer, and stop there.
func (d *Document) Conclusive() bool {
	return d.Status == http.StatusOK || d.Status/100 == 4 && d.Status != http.StatusTooManyRequests && d.Status != http.StatusRequestTimeout
}

// AtWellKnownURI returns the metadata that is served there for this endpoint, or nil. That at the root may be of another path.
func (d *Discovery) AtWellKnownURI() *Document {
	for i, doc := range d.WellKnown {
		if doc.Value.Get("resource") == nil && doc.Value.Get("authorization_servers") == nil {
			continue
		}
		resource, err := url.Parse(doc.Value.Get("resource").Str())
		isRoot := i == len(d.WellKnown)-1
		if !isRoot || err == nil && strings.HasPrefix(d.Endpoint.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/") {
			return doc
		}
	}
	return nil
}

// SameOrigin reports whether two URLs name one server. The names of loopback count as one host.
func SameOrigin(a, b *url.URL) bool { return originOf(a) == originOf(b) }

func originOf(u *url.URL) [3]string {
	host, port := strings.ToLower(u.Hostname()), u.Port()
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return [3]string{u.Scheme, host, port}
}
