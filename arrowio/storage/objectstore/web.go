package objectstore

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
)

// A webServer is any server of plain HTTP. Its credentials are in the URL, or the host gives them.
type webServer struct{ httpStore }

func newWebServer() (_ service, err error) {
	w := &webServer{}
	w.protocol = w
	w.client, err = newClient("SSL_CERT_FILE")
	return w, err
}

// prepare leaves a request bare if it goes straight to where the object's URL once led.
func (*webServer) prepare(_ context.Context, o *Object, request *http.Request, _ []byte) error {
	if len(o.Root.headers) == 0 {
		return nil
	}
	if own, err := url.Parse(o.Location()); err == nil && sameOrigin(own, request.URL) {
		for name, value := range o.Root.headers {
			request.Header.Set(name, value)
		}
	}
	return nil
}

func (*webServer) explainStatus(_ context.Context, o *Object, response *http.Response, _ []byte) error {
	if o.Root.headers != nil {
		return errorForStatus(response, "", "Check that the file system's credentials may read it")
	}
	return errorForStatus(response, "", "Check the URL's credentials; a signed URL may have expired")
}

func (*webServer) download(o *Object) string { return o.Location() }

func (*webServer) version(header http.Header) string {
	return cmp.Or(plainTag(header.Get("ETag")), header.Get("Last-Modified"))
}

// changedJustNow reports whether a response's only version is a time in the present second. The file
// can change again and keep that time.
func changedJustNow(header http.Header) bool {
	modified, invalid := http.ParseTime(header.Get("Last-Modified"))
	now, err := http.ParseTime(header.Get("Date"))
	return header.Get("ETag") == "" && invalid == nil && err == nil && !now.After(modified)
}

func (*webServer) list(context.Context, *Object, bool, string) ([]Object, string, error) {
	return nil, "", newError(nil, "a web server cannot be listed, so folders and wildcards do not work there. "+
		"Name the files, or use braces as in train-{000..127}.tar")
}

func (*webServer) write(context.Context, *Object, []byte) error {
	return newError(nil, "a web server cannot be written to. Write the file elsewhere, and publish it")
}
