package remote

import (
	"cmp"
	"context"
	"net/http"
)

// A webServer is any server of plain HTTP. Its credentials are in the URL.
type webServer struct{ exchanger }

func newWebServer() (_ service, err error) {
	w := &webServer{}
	w.dialect = w
	w.client, err = newClient("SSL_CERT_FILE")
	return w, err
}

func (*webServer) prepare(context.Context, *Object, *http.Request, []byte) error { return nil }

func (*webServer) refusal(_ *Object, answer *http.Response, _ []byte) error {
	return verdict(answer, "", "Check the URL's credentials; a signed URL may have expired")
}

func (*webServer) download(o *Object) string { return o.Location() }

func (*webServer) version(header http.Header) string {
	return cmp.Or(plainTag(header.Get("ETag")), header.Get("Last-Modified"))
}

func (*webServer) list(context.Context, *Object, bool, string) ([]Object, string, error) {
	return nil, "", failure(nil, "a web server cannot be listed, so folders and wildcards do not work there. "+
		"Name the files, or use braces as in train-{000..127}.tar")
}

func (*webServer) write(context.Context, *Object, []byte) error {
	return failure(nil, "a web server cannot be written to. Write the file elsewhere, and publish it")
}
