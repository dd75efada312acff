package objectstore

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
)

// ErrOutside refuses a name that leaves its folder.
var ErrOutside = errors.New("it lies outside the root")

// AsFolder returns the object whose key is o's, with a final slash.
func (o *Object) AsFolder() *Object {
	if o.Key == "" || strings.HasSuffix(o.Key, "/") {
		return o
	}
	return o.At(o.Key + "/")
}

// Bare returns the URL without a user, a password or a query. Unlike String's, its key is as a request has it.
func (o *Object) Bare() string { return o.Root.public + o.Key }

// Beneath returns the object that a name stands for in the folder o, with the folder's credentials. The name is a
// relative path, every character of which is text, or else a URL that begins with the folder's. It makes no request.
func (o *Object) Beneath(name string) (*Object, error) {
	if schemeOf(name) == "" {
		return o.child(name)
	}
	named := split(name)
	sameServer := o.Root.Web && strings.EqualFold(named.Root.public, o.Root.public)
	if !sameServer && named.Root.public != o.Root.public {
		return nil, ErrOutside
	}
	rest, inside := strings.CutPrefix(named.plainKey(), o.plainKey())
	if !inside {
		return nil, ErrOutside
	}
	found, err := o.child(rest)
	query, _, _ := strings.Cut(named.Root.tail, "#")
	switch {
	case err != nil || query == "" || query == o.Root.tail:
		return found, err
	case !o.Root.Web:
		return nil, ErrOutside
	}
	// Its own query may be a signature of the key just as it is written.
	if strings.HasPrefix(named.Key, o.Key) && found.plainKey() == named.plainKey() {
		found.Key = named.Key
	}
	found.Root = o.Root.withQuery(query)
	if _, invalid := url.Parse(found.Location()); invalid != nil || strings.Contains(query, " ") {
		return nil, errors.New("it is not a valid URL. Percent-encode its special characters")
	}
	return found, nil
}

func (o *Object) child(name string) (*Object, error) {
	if segments := strings.Split(name, "/"); slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		name = path.Clean(name)
	}
	switch {
	case strings.HasPrefix(name, "/") || mayClimb(name):
		return nil, ErrOutside
	case name == "" || name == "." || strings.HasSuffix(name, "/"):
		return nil, errors.New("it is a folder, and not a file")
	case o.Root.Web:
		name = strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
	case native[schemeOf(o.Root.public)] == nil && hostedTail.MatchString(name):
		return nil, errors.New("its file system would take a part of it for a query or for another URL. Rename the file")
	}
	return o.At(o.Key + name), nil
}

// mayClimb reports whether some server could find ".." among a name's parts, by decoding it again or by splitting it
// at backslashes.
func mayClimb(name string) bool {
	for before := ""; name != before; {
		before, name = name, separators.Replace(name)
	}
	return slices.Contains(strings.Split(name, "/"), "..")
}

var separators = strings.NewReplacer("%25", "%", "%2e", ".", "%2E", ".", "%2f", "/", "%2F", "/", "%5c", "/", "%5C", "/", `\`, "/")

// plainKey returns the key as text.
func (o *Object) plainKey() string { return strings.TrimPrefix(o.String(), o.Root.public) }

func (r *Root) withQuery(query string) *Root {
	own := &Root{Web: r.Web, written: r.written, public: r.public, tail: query, bucket: r.bucket, service: r.service, retryPolicy: r.retryPolicy}
	own.answered.Store(r.answered.Load())
	return own
}
