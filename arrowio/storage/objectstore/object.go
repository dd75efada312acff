// Package objectstore lists, reads and writes the objects behind URLs: those of S3, Google Cloud Storage
// and web servers itself, and those of any other scheme through the host.
//
// Every call retries what may pass, and returns an *Error or its context's error. No error holds a
// secret. None names the object either: that is left to the caller.
package objectstore

import (
	"context"
	"net/url"
	"path"
)

// An Object is a key in a store and, once it has been listed or found, the version that it had.
type Object struct {
	Root    *Root
	Key     string // A folder's ends in a slash.
	Size    int64
	Version string // Empty if the store gives none.
	// The object may change and keep its Version, which so says nothing of another listing's.
	Provisional bool

	spool        *spool    // Set if the server ignores Range.
	redirect     *redirect // Set for a web server's.
	labelledPage bool      // The server calls it HTML, though it is not.
	download     *Object   // The web object that has its bytes, if the host has named one.
}

// A service is one kind of store. Each method makes one attempt.
type service interface {
	// stat fills in what is known of o.
	stat(ctx context.Context, o *Object) error
	// read returns how much of p it filled from the listed version, also beside an error.
	read(ctx context.Context, o *Object, p []byte, offset int64) (int, error)
	// list returns the page at a token, and the token of the next one or "".
	list(ctx context.Context, prefix *Object, deep bool, token string) ([]Object, string, error)
	write(ctx context.Context, o *Object, data []byte) error
}

// At returns the object with another key in the same store.
func (o *Object) At(key string) *Object { return &Object{Root: o.Root, Key: key} }

// Split cuts the key after its last slash.
func (o *Object) Split() (folder, name string) { return path.Split(o.Key) }

// Location returns the URL as it must be requested, secrets and all.
func (o *Object) Location() string { return o.Root.written + o.Key + o.Root.tail }

// String returns the URL without its secrets.
func (o *Object) String() string {
	key := o.Key
	if o.Root.Web {
		if plain, err := url.PathUnescape(key); err == nil {
			key = plain
		}
	}
	return o.Root.public + key
}

// Stat finds the object's size and version.
func (o *Object) Stat(ctx context.Context) error {
	return o.retry(ctx, func() (int, error) { return 0, o.Root.service.stat(ctx, o) })
}

// List returns the objects whose keys start with o's. Unless it is deep, those beneath a further
// slash are given as their folder.
func (o *Object) List(ctx context.Context, deep bool) (all []Object, _ error) {
	for token := ""; ; {
		var page []Object
		var next string
		err := o.retry(ctx, func() (_ int, err error) {
			page, next, err = o.Root.service.list(ctx, o, deep, token)
			return 0, err
		})
		if all = append(all, page...); err != nil || next == "" {
			return all, err
		} else if next == token {
			return nil, newError(nil, "the server's listing gives one page for ever. Name the files instead")
		}
		token = next
	}
}

// Read fills p from an offset, with bytes that the object must hold. A response that breaks off is
// continued from its last byte.
func (o *Object) Read(ctx context.Context, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	} else if o.download != nil {
		return o.download.Read(ctx, p, offset)
	} else if o.spool != nil {
		return o.spool.read(ctx, o, p, offset)
	}
	return o.retry(ctx, func() (int, error) {
		n, err := o.Root.service.read(ctx, o, p, offset)
		if p, offset = p[n:], offset+int64(n); len(p) == 0 {
			return n, nil
		}
		return n, err
	})
}

// Use says that reads will follow until done is called.
func (o *Object) Use() (done func()) {
	if o.spool == nil {
		return func() {}
	}
	return o.spool.use()
}

// Write creates or replaces the object, with one request.
func (o *Object) Write(ctx context.Context, data []byte) error {
	return o.retry(ctx, func() (int, error) { return 0, o.Root.service.write(ctx, o, data) })
}

// Unguarded reports whether two reads of a web server's object could be of different versions, with no response to tell.
func (o *Object) Unguarded() bool {
	return o.Root.Web && o.Ranged() && (o.Version == "" || o.Provisional)
}

// check refuses a response that is about another version than the listed one.
func (o *Object) check(size int64, version string) error {
	if size >= 0 && size != o.Size || version != "" && o.Version != "" && version != o.Version {
		return errChanged
	}
	return nil
}
