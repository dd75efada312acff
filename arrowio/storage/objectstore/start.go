package objectstore

import (
	"context"
	"io"
	"net/http"
)

// A starter is a service that can tell an object's size and give its first bytes in one answer.
type starter interface {
	start(ctx context.Context, o *Object, p []byte, most int64) (int, error)
}

// Start is Stat, and also puts some of the object's first bytes in p, which must not be empty. It returns how many.
// Where it can, it makes one request. If only counting tells the size, it stops once that has passed most.
func (o *Object) Start(ctx context.Context, p []byte, most int64) (n int, _ error) {
	s, ok := o.Root.service.(starter)
	if !ok {
		return 0, o.Stat(ctx)
	}
	err := o.retry(ctx, func() (_ int, err error) {
		n, err = s.start(ctx, o, p, most)
		return 0, err // The next attempt begins again, so this one has gained nothing.
	})
	return n, err
}

func (e httpStore) start(ctx context.Context, o *Object, p []byte, most int64) (int, error) {
	response, err := e.first(ctx, o, int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer closeResponse(response)
	switch from, _ := extent(response); {
	case o.Size == 0 || o.Size > most:
		return 0, nil
	case from != 0:
		return 0, errWrongRange
	case o.Size > 0:
		n, _ := io.ReadFull(response.Body, p[:min(int64(len(p)), o.Size)]) // Read goes on from wherever this breaks off.
		return n, nil
	}
	n, err := io.ReadFull(response.Body, p)
	if o.Size = int64(n); err == io.EOF || err == io.ErrUnexpectedEOF {
		return n, nil
	} else if err != nil {
		return 0, err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(response.Body, most+1-o.Size))
	o.Size += rest
	return n, err
}

// first asks for up to n bytes from an object's start, and fills in what the response's headers tell. The size is -1 if
// they do not.
func (e httpStore) first(ctx context.Context, o *Object, n int64) (*http.Response, error) {
	if o.Root.Web {
		o.redirect = new(redirect)
	}
	response, err := e.get(ctx, o, 0, n, func(response *http.Response) error { return refusePage(o, response, errPage) })
	if err != nil {
		return nil, err
	}
	_, o.Size = extent(response)
	o.Version, o.Provisional = e.protocol.version(response.Header), changedJustNow(response.Header)
	switch o.labelledPage = labelledPage(o, response); {
	case response.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		o.Size, o.Version = 0, ""
	case response.StatusCode == http.StatusPartialContent && o.Size < 0:
		closeResponse(response)
		return nil, newError(nil, "the server does not tell the object's size. Download the data, or serve it in another way")
	case response.StatusCode != http.StatusPartialContent && o.Size != 0:
		o.spool = &spool{source: e}
	}
	return response, nil
}
